/** The statuses of each queue, and how they look. */
import type { Summary } from "../src/programs/inspection/Views.js"
import type { InboxStatus } from "../src/schema/Inbox.js"
import type { IntentStatus } from "../src/schema/Intent.js"
import { Badge, type Tone } from "./Controls.js"

export type Queue = "inbox" | "outbox"

export const tones: { inbox: Record<InboxStatus, Tone>; outbox: Record<IntentStatus, Tone> } = {
  inbox: {
    pending: "busy",
    running: "busy",
    answered: "good",
    silent: "idle",
    cancelled: "idle",
    refused: "bad",
    failed: "bad"
  },
  outbox: {
    pending: "busy",
    sending: "busy",
    committing: "busy",
    sent: "good",
    unknown_after_send: "bad",
    failed: "bad",
    cancelled: "idle"
  }
}

const toneOf = new Map([...Object.entries(tones.inbox), ...Object.entries(tones.outbox)])

export const StatusBadge = ({ of: { status, problem } }: { of: Summary }) =>
  status === "answered" && problem ? (
    <Badge label="not delivered" tone="bad" />
  ) : (
    <Badge label={status} tone={toneOf.get(status) ?? "idle"} />
  )
