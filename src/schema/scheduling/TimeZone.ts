/** Time zones and times of day, as people write and read them. */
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
  const name = typed.trim().replaceAll(" ", "_").toLowerCase()
  const ofCity = Intl.supportedValuesOf("timeZone").find((zone) => zone.toLowerCase().endsWith(`/${name}`))
  return ofCity ?? Option.getOrUndefined(DateTime.zoneMakeNamed(name))?.id
}

/** `Sat 2027-01-02 17:00 Europe/Berlin` */
export const showTime = (time: number, timeZone = "UTC"): string => {
  const zoned = DateTime.unsafeMakeZoned(time, { timeZone })
  const weekday = DateTime.format(zoned, { locale: "en", weekday: "short" })
  return `${weekday} ${DateTime.formatIsoOffset(zoned).slice(0, 16).replace("T", " ")} ${timeZone}`
}
