/** The config's schedules and people's reminders. */
import type { ComponentChildren } from "preact"
import { Link } from "wouter-preact"
import type { ReminderView, ScheduleView } from "../src/programs/http/api/ScheduleApi.js"
import { Action, Confirmed } from "./Actions.js"
import { Badge, Card, facts, LoadProblem, placeOf, Time } from "./Controls.js"
import { type Items, post, withQuery } from "./Gateway.js"
import { useLoaded } from "./Loaded.js"

const pathOf = (...steps: ReadonlyArray<string>) => `api/${steps.map(encodeURIComponent).join("/")}`

const Job = (props: { title: string; path: string; of: ScheduleView | ReminderView; children: ComponentChildren }) => {
  const { channel, target, action, text, timing, dueAt, last } = props.of
  const lastRun = last.inboxId
    ? withQuery("/inbox", { open: last.inboxId })
    : last.intentId && withQuery("/outbox", { open: last.intentId })
  return (
    <li>
      <strong>{props.title}</strong>
      {dueAt === undefined ? (
        <Badge label="cancelled" tone="idle" />
      ) : (
        <span class="muted">
          next <Time at={dueAt} to="minutes" />
        </span>
      )}
      <p class="quote">{text}</p>
      <p class="muted">
        {facts(timing, action === "prompt" ? "asks the agent" : "posts this text", placeOf(channel, target))}
      </p>
      <div class="actions">
        <Action run={() => post(`${props.path}/run`).then(() => "It has been started.")}>Run now</Action>
        {props.children}
        {lastRun && <Link href={lastRun}>Last run</Link>}
      </div>
    </li>
  )
}

const Schedule = ({ of }: { of: ScheduleView }) => {
  const path = pathOf("schedules", of.name)
  const isCancelled = of.dueAt === undefined
  return (
    <Job title={of.name} path={path} of={of}>
      <Action run={() => post(`${path}/${isCancelled ? "resume" : "cancel"}`)}>
        {isCancelled ? "Resume" : "Cancel"}
      </Action>
    </Job>
  )
}

const Reminder = ({ of }: { of: ReminderView }) => {
  const path = pathOf("reminders", of.channel, of.person.id, of.id)
  return (
    <Job title={`For ${of.person.name ?? of.person.id}`} path={path} of={of}>
      <Confirmed
        label="Cancel"
        warning="The reminder ends for good, and its owner is not told."
        yes="End the reminder"
        run={() => post(`${path}/cancel`)}
      />
    </Job>
  )
}

export const Schedules = () => {
  const schedules = useLoaded<Items<ScheduleView>>("api/schedules")
  const reminders = useLoaded<Items<ReminderView>>("api/reminders")
  const { items, total = 0 } = reminders.data ?? {}
  return (
    <div class="stack scroll">
      <Card title="Schedules">
        <LoadProblem of={schedules} />
        <ul class="entries ruled">
          {schedules.data?.items.length === 0 && <li class="muted">The config has no schedules.</li>}
          {schedules.data?.items.map((schedule) => (
            <Schedule key={schedule.name} of={schedule} />
          ))}
        </ul>
      </Card>
      <Card title="Reminders">
        <LoadProblem of={reminders} />
        <ul class="entries ruled">
          {items?.length === 0 && <li class="muted">Nobody has a reminder.</li>}
          {items?.map((reminder) => (
            <Reminder key={`${reminder.channel} ${reminder.person.id} ${reminder.id}`} of={reminder} />
          ))}
        </ul>
        {items && total > items.length && (
          <p class="muted">
            These are the next {items.length.toLocaleString()} of {total.toLocaleString()}.
          </p>
        )}
      </Card>
    </div>
  )
}
