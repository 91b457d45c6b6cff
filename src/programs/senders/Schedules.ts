import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { ConfigError } from "../../schema/Failure.js"
import { decodeSettings } from "../../schema/Settings.js"
import { type ScheduleInput, ScheduleSettings } from "../../schema/scheduling/Schedule.js"
import { makeTimetable, type Needs, Timetable } from "./Timetable.js"

export type { Fired } from "./Firing.js"
export { type Needs, type ScheduleStatus, Timetable, type TimetableService } from "./Timetable.js"

const decode = (schedules: Readonly<Record<string, ScheduleInput>>) =>
  decodeSettings(Schema.Record({ key: Schema.String, value: ScheduleSettings }), schedules, "schedules")

/**
 * `layer`, for schedules that have been decoded already.
 * @internal
 */
export const layerDecoded = (
  schedules: Readonly<Record<string, ScheduleSettings>>
): Layer.Layer<Timetable, ConfigError, Needs> =>
  Layer.scoped(
    Timetable,
    Effect.tap(makeTimetable, (timetable) => timetable.replace(schedules))
  )

/**
 * Posts messages and starts agent turns on a timetable, by name. A tick fires once, across restarts and nodes. After
 * an outage only the newest missed tick fires, and a tick is skipped while the one before it is still under way.
 */
export const layer = (schedules: Readonly<Record<string, ScheduleInput>>): Layer.Layer<Timetable, ConfigError, Needs> =>
  Layer.unwrapEffect(Effect.map(decode(schedules), layerDecoded))

/** Replaces the schedules of a running `layer`, and disturbs none that has not changed. */
export const replace = (
  schedules: Readonly<Record<string, ScheduleInput>>
): Effect.Effect<void, ConfigError, Timetable> =>
  Effect.flatMap(Effect.all([Timetable, decode(schedules)]), ([timetable, decoded]) => timetable.replace(decoded))
