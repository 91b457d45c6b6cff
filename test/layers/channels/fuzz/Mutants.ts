/** Damages a platform's payload in the ways that a buggy server, an odd client or a new API version would. */
import { FastCheck as fc, Schema } from "effect"
import { readAs } from "../../../../src/channel-message.js"

/** A value that the platform sends as JSON text inside its JSON. */
export const embedded = (value: unknown) => ({ $json: value })

/** JSON that `JSON.stringify` cannot write. */
const literals: Record<string, string> = {
  $huge: "1e999",
  $deepList: `${"[".repeat(8000)}${"]".repeat(8000)}`,
  $deepMap: `${'{"a":'.repeat(8000)}0${"}".repeat(8000)}`
}

/** A payload as it is on the wire. */
export const wireOf = (payload: unknown): string =>
  (JSON.stringify(payload, (_, value) => (value?.$json === undefined ? value : wireOf(value.$json))) ?? "").replace(
    /(?<!\\)"(\$huge|\$deepList|\$deepMap)"/g,
    (_, name) => literals[name]!
  )

/** Reads what `wireOf` wrote. */
export const readJson = <A, I>(schema: Schema.Schema<A, I>) => readAs(Schema.parseJson(schema))

const inherited = ["__proto__", "constructor", "toString", "valueOf", "hasOwnProperty"]
const strings = [
  "",
  " ",
  "\0",
  "\ud800",
  "a\udc00",
  "@",
  "$&$`",
  "(",
  "\\",
  "-1",
  "1e999",
  "+275760-09-14",
  ...inherited
]
const numbers = [0, -1, 0.5, 2, -1e9, 2 ** 53, 8.64e15 + 1, 1e308, -1e308, "$huge"]
const others = [null, true, false, [], {}, [null], [[]], { toString: 1 }, "$deepList", "$deepMap"]
/** What a pattern might backtrack over. A long run of one then costs seconds or more, where a case costs a moment. */
const runs = [" ", "\n", "1", "1.", "a", "/", "@", "@a:", "<", "<a|", "{", "\n>", "&nbsp;", "@_user_1", "\x03", "\\"]
const runLength = 200_000

export type Damage =
  | { readonly kind: "drop" | "repeat" }
  | { readonly kind: "set"; readonly value: unknown }
  | { readonly kind: "rename"; readonly key: string }
  | { readonly kind: "stretch"; readonly run: string; readonly at: "start" | "middle" | "end" }

export interface Mutation {
  readonly path: ReadonlyArray<string>
  readonly damage: Damage
}

const isBranch = (value: unknown): value is object => typeof value === "object" && value !== null

const stretch = (text: string, { run, at }: Damage & { kind: "stretch" }) => {
  const cut = at === "start" ? 0 : at === "end" ? text.length : text.length >> 1
  return text.slice(0, cut) + run.repeat(runLength / run.length) + text.slice(cut)
}

const damaged = (key: string, value: unknown, damage: Damage): Array<[string, unknown]> => {
  if (damage.kind === "set") return [[key, damage.value]]
  if (damage.kind === "rename") return [[damage.key, value]]
  if (damage.kind === "stretch") return [[key, typeof value === "string" ? stretch(value, damage) : value]]
  return Array(damage.kind === "repeat" ? 20 : 0).fill([key, value])
}

/** A copy of `payload` with one mutation. */
export const mutate = (payload: unknown, { path: [step, ...path], damage }: Mutation): unknown => {
  if (!isBranch(payload)) return payload
  const entries = Object.entries(payload).flatMap(([key, value]): Array<[string, unknown]> => {
    if (key !== step) return [[key, value]]
    return path.length === 0 ? damaged(key, value, damage) : [[key, mutate(value, { path, damage })]]
  })
  return Array.isArray(payload) ? entries.map(([, value]) => value) : Object.fromEntries(entries)
}

/** Every field and element of a payload. */
export const placesIn = (payload: unknown): Array<{ path: Array<string>; value: unknown }> =>
  Object.entries(isBranch(payload) ? payload : {}).flatMap(([key, value]) => [
    { path: [key], value },
    ...placesIn(value).map((inner) => ({ ...inner, path: [key, ...inner.path] }))
  ])

const set = (value: unknown): Damage => ({ kind: "set", value })

/** What may befall a value, in groups with their weights. Damage that keeps its type gets furthest. */
export const damagesFor = (value: unknown): Array<[weight: number, damages: Array<Damage>]> => {
  const ofItsType: Array<Damage> =
    typeof value === "string" ? strings.map(set) : typeof value === "number" ? numbers.map(set) : [{ kind: "repeat" }]
  const stretches = runs.flatMap((run) =>
    (["start", "middle", "end"] as const).map((at): Damage => ({ kind: "stretch", run, at }))
  )
  return [
    [12, ofItsType],
    [4, [{ kind: "drop" }]],
    [4, [...others, 7, "text"].map(set)],
    [2, inherited.map((key) => ({ kind: "rename", key }))],
    [1, typeof value === "string" ? stretches : ofItsType]
  ]
}

/** One to three mutations of `payload`. */
export const mutationsOf = (payload: unknown): fc.Arbitrary<Array<Mutation>> => {
  const atEachPlace = placesIn(payload).map(({ path, value }) =>
    fc
      .oneof(...damagesFor(value).map(([weight, damages]) => ({ weight, arbitrary: fc.constantFrom(...damages) })))
      .map((damage) => ({ path, damage }))
  )
  return fc.array(fc.oneof(...atEachPlace), { minLength: 1, maxLength: 3 })
}
