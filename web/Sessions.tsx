/** The agents' sessions, and the conversations that have been handed to a human. */
import { Link } from "wouter-preact"
import type { SessionView } from "../src/programs/http/api/SessionApi.js"
import type { Erased } from "../src/schema/forgetting/Subject.js"
import type { Pause } from "../src/schema/Pause.js"
import { usageText } from "../src/schema/UsageText.js"
import { Action, Confirmed } from "./Actions.js"
import { Badge, Card, Filter, facts, LoadProblem, placeOf, Time } from "./Controls.js"
import { type Items, post, withQuery } from "./Gateway.js"
import { useLoaded } from "./Loaded.js"
import { navigate, useParameters } from "./Place.js"
import { sendFormFor } from "./SendForm.js"

const forget = async (channel: string, chat: string) => {
  const { inbox, outbox, agentSessions }: Erased = await (await post("api/erase", { channel, chat })).json()
  const kept = agentSessions.filter(({ deleted }) => !deleted)
  const left = kept.length > 0 ? ` The agent still has ${kept.length} of its sessions: ${kept[0]?.reason}` : ""
  return `Erased ${inbox} received and ${outbox} sent.${left}`
}

const Session = ({ of }: { of: SessionView }) => {
  const { sessionKey, channel, target, context } = of
  const place = placeOf(channel, target)
  const used = of.usage && usageText(of.usage)
  const full = context?.size ? `context ${Math.round((100 * context.used) / context.size)}% full` : undefined
  return (
    <li>
      <strong>{place}</strong>
      <span>
        {of.paused && <Badge label="paused" tone="busy" />} <Time at={of.at} to="minutes" />
      </span>
      <p class={of.sessionId ? undefined : "muted"}>
        {of.sessionId ? of.title : "The next message starts a new session."}
      </p>
      <p class="muted">
        {facts(`agent ${of.agent}`, of.model && `model ${of.model}`, of.mode && `mode ${of.mode}`, used, full)}
      </p>
      <p class="muted">
        <code>{sessionKey}</code>
      </p>
      <div class="actions">
        {!of.paused && (
          <Action run={() => post("api/pause", { channel, chat: target.id, thread: target.threadId })}>Pause</Action>
        )}
        <Confirmed
          label="Clear"
          warning="This cancels the session's work, and its next message starts a new session."
          yes="Clear the session"
          run={() => post("api/sessions/clear", { sessionKey })}
        />
        <Confirmed
          label="Forget"
          warning={`This erases all that is stored of the chat “${target.label ?? target.id}”, with all of its threads and everybody's messages and sessions in it. It cannot be undone.`}
          yes="Erase the chat"
          run={() => forget(channel, target.id)}
        />
        <Link href={withQuery("/inbox", { channel, search: target.id })}>Messages</Link>
        <Link href={sendFormFor(of)}>Write</Link>
      </div>
    </li>
  )
}

const Paused = () => {
  const { data } = useLoaded<Items<Pause>>("api/paused")
  if (!data?.items.length) return null
  return (
    <Card title="Paused">
      <ul class="entries ruled">
        {data.items.map(({ channel, chat, thread, since }) => (
          <li key={`${channel} ${chat} ${thread}`}>
            <strong>{facts(channel, chat, thread && `thread ${thread}`)}</strong>
            <Time at={since} to="minutes" />
            <div class="actions">
              <Action run={() => post("api/unpause", { channel, chat, thread })}>Hand back to the agent</Action>
            </div>
          </li>
        ))}
      </ul>
    </Card>
  )
}

export const Sessions = ({ channels }: { channels: ReadonlyArray<string> }) => {
  const { search, channel } = useParameters()
  const sessions = useLoaded<Items<SessionView>>(withQuery("api/sessions", { search: search?.trim(), channel }))
  const { items, total = 0 } = sessions.data ?? {}
  const filter = (change: Record<string, string>) =>
    navigate(withQuery("/sessions", { search, channel, ...change }), { replace: true })
  return (
    <div class="stack scroll">
      <Paused />
      <Card title="Sessions">
        <div class="filters" role="search">
          <input
            id="search"
            type="search"
            aria-label="Search"
            placeholder="Search  ( / )"
            value={search ?? ""}
            onInput={(event) => filter({ search: event.currentTarget.value })}
          />
          <Filter label="Channel" value={channel} options={channels} onChange={(channel) => filter({ channel })} />
        </div>
        <LoadProblem of={sessions} />
        <ul class="entries ruled">
          {items?.length === 0 && <li class="muted">No sessions here.</li>}
          {items?.map((session) => (
            <Session key={session.sessionKey} of={session} />
          ))}
        </ul>
        {items && total > items.length && (
          <p class="muted">
            These are the latest {items.length} of {total.toLocaleString()}. Search to find another.
          </p>
        )}
      </Card>
    </div>
  )
}
