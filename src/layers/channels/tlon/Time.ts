/** Urbit's `@da`: 2^64 ticks a second, from long before 1970. Tlon's ids are such times. */

const second = 1n << 64n
const unixEpoch = 170_141_184_475_152_167_957_503_069_145_530_368_000n

/** A number as `@ud` writes it, with a dot between thousands. The ship gives both forms and takes only this one. */
export const dotted = (number: string): string => {
  const digits = number.replaceAll(".", "")
  const lead = digits.length % 3 || 3
  return digits.slice(0, lead) + digits.slice(lead).replace(/\d{3}/g, ".$&")
}

/** The id for a time. `ticks` of under 2^48 set it apart from others in the same millisecond. */
export const idAt = (ms: number, ticks = 0): string =>
  dotted(String(unixEpoch + (BigInt(ms) * second) / 1000n + BigInt(ticks)))

/** The Unix time of an id, in milliseconds. */
export const timeOf = (id: string): number => Number(((BigInt(id.replaceAll(".", "")) - unixEpoch) * 1000n) / second)

/** A time as a path has it, to the second: `~2027.1.2..08.30.00`. */
export const pathTime = (ms: number): string => {
  const date = new Date(ms)
  const clock = date.toISOString().slice(11, 19).replaceAll(":", ".")
  return `~${date.getUTCFullYear()}.${date.getUTCMonth() + 1}.${date.getUTCDate()}..${clock}`
}
