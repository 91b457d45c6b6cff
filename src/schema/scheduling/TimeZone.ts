/** Time zones and times of day, as people write and read them. */
import * as Arr from "effect/Array"
import * as DateTime from "effect/DateTime"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"

export const ZoneName = Schema.String.pipe(
  Schema.filter((zone) => Option.isSome(DateTime.zoneMakeNamed(zone)), {
    message: () => "Expected a time zone such as Europe/Berlin or UTC",
    jsonSchema: {}
  })
)

/** The IANA zone that someone means by its name in any case, or by the city that it is named after. */
export const zoneMeantBy = (typed: string): string | undefined => {
  const name = typed.trim().normalize("NFD").replace(/\p{M}/gu, "").replaceAll(" ", "_").toLowerCase()
  const zones = Intl.supportedValuesOf("timeZone")
  const ofCity = zones.find((zone) => zone.toLowerCase().endsWith(`/${name}`))
  if (ofCity) return ofCity
  // The list has only one name for each zone, which may be an old one: Calcutta for Kolkata, and Kiev for Kyiv.
  const inEachArea = new Set(zones.map((zone) => zone.replace(/\/.*/, `/${name}`)).filter((zone) => zone.includes("/")))
  return Option.getOrUndefined(Arr.findFirst([name, ...inEachArea], (zone) => DateTime.zoneMakeNamed(zone)))?.id
}

/** `Sat 2027-01-02 17:00 Europe/Berlin` */
export const showTime = (time: number, timeZone = "UTC"): string => {
  const zoned = DateTime.unsafeMakeZoned(time, { timeZone })
  const weekday = DateTime.format(zoned, { locale: "en", weekday: "short" })
  return `${weekday} ${DateTime.formatIsoOffset(zoned).slice(0, 16).replace("T", " ")} ${timeZone}`
}
