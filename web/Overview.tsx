/** The left column: channel health, reloading, pairing and the charts. */
import { useState } from "preact/hooks"
import { Link } from "wouter-preact"
import type { ChannelStatus, Status } from "../src/programs/inspection/Views.js"
import type { Reloaded } from "../src/schema/Reload.js"
import type { PairingEntry } from "../src/services/internal/receive/Pairing.js"
import { Action } from "./Actions.js"
import { Charts } from "./Charts.js"
import { Badge, Card, Time, type Tone } from "./Controls.js"
import { describe, type Items, post, Refused, withQuery } from "./Gateway.js"
import { type Loaded, useLoaded } from "./Loaded.js"

const toneOf = ({ ok, status }: ChannelStatus): Tone =>
  !ok ? "bad" : status === "receiving" ? "good" : status === "starting" ? "busy" : "idle"

const Channel = ({ of, isStale }: { of: ChannelStatus; isStale: boolean }) => {
  const { channel, inbox, outbox } = of
  const waiting = inbox.queued + outbox.queued
  const stuck = [
    { count: inbox.failed, label: "unanswered", to: withQuery("/inbox", { channel, status: "failed" }) },
    { count: outbox.failed, label: "failed", to: withQuery("/outbox", { channel, status: "failed" }) },
    { count: outbox.parked, label: "parked", to: withQuery("/outbox", { channel, status: "unknown_after_send" }) }
  ].filter(({ count }) => count > 0)
  const troubles = [
    of.error,
    of.outage && `Sends are held: ${of.outage.message}`,
    ...(of.agentFailure?.split("\n") ?? []),
    of.refusedWebhooks?.message
  ]
  return (
    <li>
      <strong>{channel}</strong>
      <Badge label={isStale ? "unknown" : of.status} tone={isStale ? "idle" : toneOf(of)} />
      <p class="muted">
        {of.type}
        {waiting > 0 && ` · ${waiting.toLocaleString()} waiting`}
        {stuck.map(({ count, label, to }) => [
          " · ",
          <Link key={label} href={to}>{`${count.toLocaleString()} ${label}`}</Link>
        ])}
      </p>
      {troubles.map((text) => text && <p class="trouble">{text}</p>)}
    </li>
  )
}

/** Has the config read again, and keeps the result on the page. */
const Reload = () => {
  const [result, setResult] = useState<Reloaded | string>()
  const reload = () => {
    setResult(undefined)
    return post("api/reload")
      .then((response): Promise<Reloaded> => response.json())
      .then(setResult, (error) => setResult(describe(error)))
  }
  return (
    <div class="reload">
      <div class="actions">
        <Action run={reload}>Reload config</Action>
      </div>
      <div role="status">
        {typeof result === "string" && <p class="trouble">{result}</p>}
        {typeof result === "object" && (
          <>
            <p class="muted">
              {result.changed.length > 0
                ? `Reloaded: ${result.changed.join(", ")}.`
                : "Reloaded. Nothing had to change."}
            </p>
            {result.needsRestart.length > 0 && (
              <p class="trouble">Needs a restart: {result.needsRestart.join(", ")}.</p>
            )}
            {result.problems.map((text) => (
              <p class="trouble">{text}</p>
            ))}
          </>
        )}
      </div>
    </div>
  )
}

const mostPairings = 100

const Pairing = () => {
  const { data } = useLoaded<Items<PairingEntry>>("api/pairing")
  if (!data?.items.length) return null
  return (
    <Card title="Pairing">
      <ul class="entries">
        {data.items.slice(0, mostPairings).map(({ channel, userId, name, status, code }) => {
          const isOpen = status === "requested"
          return (
            <li key={`${channel}/${userId}`}>
              <strong>{name ?? userId}</strong>
              {isOpen ? <code>{code}</code> : <Badge label={status} tone="good" />}
              <p class="muted">
                {channel} · {userId}
              </p>
              <div class="actions">
                {isOpen && (
                  <Action class="primary" run={() => post("api/pairing/approve", { code })}>
                    Let in
                  </Action>
                )}
                <Action run={() => post("api/pairing/revoke", { channel, userId })}>
                  {isOpen ? "Refuse" : "Revoke"}
                </Action>
              </div>
            </li>
          )
        })}
      </ul>
    </Card>
  )
}

export const Overview = ({ status: { data, error, at } }: { status: Loaded<Status> }) => {
  const isStale = error !== undefined
  return (
    <aside aria-label="Overview" class={isStale ? "stale" : undefined}>
      <Card title="Channels">
        {error instanceof Refused && <p class="trouble">{error.message}</p>}
        {isStale && at !== undefined && (
          <p class="trouble">
            Out of date. The last news is from <Time at={at} />.
          </p>
        )}
        {!isStale && data?.storeFailure && <p class="trouble">The store takes no writes: {data.storeFailure}</p>}
        <ul class="entries">
          {data?.channels.map((channel) => (
            <Channel key={channel.channel} of={channel} isStale={isStale} />
          ))}
        </ul>
        <Reload />
      </Card>
      <Pairing />
      {data && <Charts history={data.history} />}
    </aside>
  )
}
