/** The part of the HTTP API that lists, runs and cancels schedules and reminders. */
import * as HttpApiEndpoint from "@effect/platform/HttpApiEndpoint"
import * as HttpApiGroup from "@effect/platform/HttpApiGroup"
import * as HttpApiSchema from "@effect/platform/HttpApiSchema"
import * as OpenApi from "@effect/platform/OpenApi"
import * as Schema from "effect/Schema"
import { MessageActor, MessageTarget } from "../../../schema/Message.js"
import { Reminder } from "../../../schema/scheduling/Reminder.js"

const { get, post } = HttpApiEndpoint
const text = Schema.optional(Schema.String)

/** The record of the outbox or of the inbox that a tick has stored. */
const fired = { intentId: text, inboxId: text }

const job = {
  channel: Schema.String,
  target: MessageTarget,
  action: Reminder.fields.action,
  text: Schema.String,
  /** In words, such as `every 30 min`. */
  timing: Schema.String,
  last: Schema.Struct(fired)
}

/** A cancelled schedule has no `dueAt`. */
export const ScheduleView = Schema.Struct({ name: Schema.String, ...job, dueAt: Schema.optional(Schema.Number) })
export type ScheduleView = typeof ScheduleView.Type

export const ReminderView = Schema.Struct({
  id: Schema.String,
  person: MessageActor,
  ...job,
  createdAt: Schema.Number,
  dueAt: Schema.Number
})
export type ReminderView = typeof ReminderView.Type

const param = <Name extends string>(name: Name) => HttpApiSchema.param(name, Schema.String)
const [name, channel, person, id] = [param("name"), param("channel"), param("person"), param("id")]

export const schedules = HttpApiGroup.make("schedules")
  .add(
    get("list", "/schedules")
      .addSuccess(Schema.Struct({ items: Schema.Array(ScheduleView) }))
      .annotate(OpenApi.Summary, "List the schedules")
  )
  .add(
    post("run")`/schedules/${name}/run`
      .setHeaders(Schema.Struct({ "idempotency-key": Schema.optional(Schema.String.pipe(Schema.maxLength(128))) }))
      .addSuccess(Schema.Struct(fired), { status: 202 })
      .annotate(OpenApi.Summary, "Fire a schedule now, beside its ticks")
  )
  .add(post("cancel")`/schedules/${name}/cancel`.annotate(OpenApi.Summary, "Stop a schedule until it is resumed"))
  .add(post("resume")`/schedules/${name}/resume`.annotate(OpenApi.Summary, "Let a cancelled schedule go on"))

export const reminders = HttpApiGroup.make("reminders")
  .add(
    get("list", "/reminders")
      .setUrlParams(Schema.Struct({ channel: text, person: text, chat: text }))
      .addSuccess(Schema.Struct({ items: Schema.Array(ReminderView), total: Schema.Number }))
      .annotate(OpenApi.Summary, "List the 1,000 reminders that are due soonest")
  )
  .add(post("run")`/reminders/${channel}/${person}/${id}/run`.annotate(OpenApi.Summary, "Fire a reminder now"))
  .add(post("cancel")`/reminders/${channel}/${person}/${id}/cancel`.annotate(OpenApi.Summary, "End a reminder"))
