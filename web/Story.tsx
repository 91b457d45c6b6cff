/** One message: what was said, its timeline, and what can be done about it. */
import { useEffect, useRef } from "preact/hooks"
import { Link } from "wouter-preact"
import type { Story, TimelineStep } from "../src/programs/inspection/Views.js"
import type { ChannelMessage } from "../src/schema/Message.js"
import { Action } from "./Actions.js"
import { LoadProblem, placeOf, Time } from "./Controls.js"
import { post, withQuery } from "./Gateway.js"
import { useLoaded } from "./Loaded.js"
import { navigate } from "./Place.js"
import { sendFormFor } from "./SendForm.js"
import { type Queue, StatusBadge } from "./Statuses.js"

const Words = ({ title, of }: { title: string; of: ChannelMessage | undefined }) => {
  const lines = [
    ...(of?.forwarded ?? []).map(({ text, senderName = "someone" }) => `Forwarded from ${senderName}: ${text}`),
    of?.body?.text,
    ...(of?.attachments ?? []).map(({ name, kind }) => `[${name ?? kind}]`)
  ].filter(Boolean)
  if (lines.length === 0) return null
  return (
    <div>
      <h3>{title}</h3>
      <p class="quote">{lines.join("\n")}</p>
    </div>
  )
}

const Step = ({ at, step, detail, isTrouble, isExpected }: TimelineStep) => (
  <li class={isExpected ? "expected" : isTrouble ? "bad" : undefined}>
    <strong>{step}</strong>
    <Time at={at} to="milliseconds" />
    {detail && <p class="muted">{detail}</p>}
  </li>
)

const Details = ({ queue, path, story }: { queue: Queue; path: string; story: Story }) => {
  const { summary, record, intent, timeline } = story
  const [other, otherQueue] = queue === "inbox" ? ([intent, "outbox"] as const) : ([record, "inbox"] as const)
  const message = (queue === "inbox" ? record : intent)?.message
  const retry = summary.status === "answered" ? "Retry the answer" : "Retry"
  return (
    <>
      {summary.problem && <p class="trouble">{summary.problem}</p>}
      <div class="actions">
        {summary.actions.map((action) => (
          <Action key={action} class={action === "retry" ? "primary" : ""} run={() => post(`${path}/${action}`)}>
            {action === "retry" ? retry : "Cancel"}
          </Action>
        ))}
        {other && (
          <Link href={withQuery(`/${otherQueue}`, { open: other.id })}>
            {queue === "inbox" ? "Answer in the outbox" : "Question in the inbox"}
          </Link>
        )}
        {message && <Link href={sendFormFor(message)}>Write to this chat</Link>}
      </div>
      <Words title="Received" of={record?.message} />
      <Words title={record ? "Answer" : "Message"} of={intent?.message} />
      <ol class="timeline">
        {timeline.map((step) => (
          <Step {...step} />
        ))}
      </ol>
      <p class="muted">
        {message && `${placeOf(summary.channel, message.target)} · `}
        <code>{summary.id}</code>
      </p>
    </>
  )
}

/** `closed` is the address of the list without it. */
export const StoryView = ({ queue, id, closed }: { queue: Queue; id: string; closed: string }) => {
  const path = `api/${queue}/${encodeURIComponent(id)}`
  const story = useLoaded<Story>(path)
  const article = useRef<HTMLElement>(null)
  useEffect(() => {
    // Where it takes the list's place, the row that had the focus is hidden.
    const { activeElement: focused } = document
    if (!(focused instanceof HTMLElement && focused.matches(".row") && focused.offsetParent)) article.current?.focus()
  }, [])
  useEffect(() => {
    const close = ({ key, target }: KeyboardEvent) =>
      key === "Escape" && !(target instanceof Element && target.matches("input, textarea")) && navigate(closed)
    addEventListener("keydown", close)
    return () => removeEventListener("keydown", close)
  }, [closed])
  return (
    <article ref={article} class="story scroll" aria-label="Open message" tabIndex={-1}>
      <header>
        <Link href={closed}>← Back to the list</Link>
        {story.data && <StatusBadge of={story.data.summary} />}
      </header>
      <LoadProblem of={story} />
      {story.data && <Details queue={queue} path={path} story={story.data} />}
    </article>
  )
}
