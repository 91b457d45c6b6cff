/** The routes by which an operator lists, runs and cancels schedules and reminders. */
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { destinationOf } from "../../../schema/Destination.js"
import { type Reminder, showTiming } from "../../../schema/scheduling/Reminder.js"
import * as Reminders from "../../senders/Reminders.js"
import { type ScheduleStatus, Timetable, type TimetableService } from "../../senders/Timetable.js"
import { orNotFound, orUnavailable, problem } from "../Problem.js"
import { GatewayApi } from "./Api.js"

const mostListed = 1000

const scheduleView = ({ name, settings, dueAt, intentId, inboxId }: ScheduleStatus) => {
  const { cron = "", timezone, every, text = "", prompt } = settings
  return {
    name,
    ...destinationOf(settings),
    action: prompt === undefined ? ("post" as const) : ("prompt" as const),
    text: prompt ?? text,
    timing: showTiming(every ? { at: 0, everyMs: Duration.toMillis(every) } : { cron, timezone }),
    dueAt,
    last: { intentId, inboxId }
  }
}

const reminderView = (reminder: Reminder) => ({
  ...reminder,
  person: reminder.sender,
  timing: showTiming(reminder.timing),
  last: reminder.progress
})

/** A host that has not provided `Schedules.layer` has no schedules. */
const noSchedules: Omit<TimetableService, "replace"> = {
  list: Effect.succeed([]),
  run: () => Effect.succeed(undefined),
  setCancelled: () => Effect.succeed(false)
}

export const scheduleRoutes = HttpApiBuilder.group(GatewayApi, "schedules", (routes) =>
  Effect.map(Effect.serviceOption(Timetable), (provided) => {
    const { list, run, setCancelled } = Option.getOrElse(provided, () => noSchedules)
    const unknown = (name: string) => `No schedule is named ${name}.`
    return routes
      .handle("list", () => Effect.map(orUnavailable(list), (all) => ({ items: all.map(scheduleView) })))
      .handle("run", ({ path: { name }, headers }) =>
        Effect.filterOrFail(
          orNotFound(run(name, headers["idempotency-key"]), unknown(name)),
          ({ intentId, inboxId }) => Boolean(intentId ?? inboxId),
          () => problem("refused", `The schedule ${name} was refused. The log says why.`)
        )
      )
      .handle("cancel", ({ path: { name } }) => Effect.asVoid(orNotFound(setCancelled(name, true), unknown(name))))
      .handle("resume", ({ path: { name } }) => Effect.asVoid(orNotFound(setCancelled(name, false), unknown(name))))
  })
)

const unknownReminder = "That person has no such reminder."

export const reminderRoutes = HttpApiBuilder.group(GatewayApi, "reminders", (routes) =>
  routes
    .handle("list", ({ urlParams }) =>
      Effect.map(orUnavailable(Reminders.list(urlParams)), (all) => ({
        items: all.slice(0, mostListed).map(reminderView),
        total: all.length
      }))
    )
    .handle("run", ({ path }) => Effect.asVoid(orNotFound(Reminders.run(path, path.id), unknownReminder)))
    .handle("cancel", ({ path }) => Effect.asVoid(orNotFound(Reminders.cancel(path, path.id), unknownReminder)))
)
