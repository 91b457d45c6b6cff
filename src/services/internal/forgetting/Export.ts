/** Gathers all that is stored of some subjects. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { StoreError } from "../../../schema/Failure.js"
import type { ChannelSubject, Exported } from "../../../schema/forgetting/Subject.js"
import type { InboxRecord } from "../../../schema/Inbox.js"
import type { DurableSendIntent } from "../../../schema/Intent.js"
import type { StateService } from "../../State.js"
import { agentSessionsOf } from "./AgentSessions.js"
import { findEntries } from "./EntryRules.js"
import { Footprint, survey } from "./Footprint.js"

const oldestFirst = (a: { readonly createdAt: number }, b: { readonly createdAt: number }) => a.createdAt - b.createdAt

const filesOf = Effect.fnUntraced(function* (state: StateService, { message }: DurableSendIntent) {
  const files: Array<Exported["files"][number]> = []
  for (const { blobId } of message.attachments ?? []) {
    const bytes = blobId && (yield* state.store.blob(blobId))
    if (bytes) files.push({ blobId, base64: Buffer.from(bytes).toString("base64") })
  }
  return files
})

export const exportData: (
  state: StateService,
  subjects: ReadonlyArray<ChannelSubject>
) => Effect.Effect<Exported, StoreError> = Effect.fnUntraced(function* (state, subjects) {
  const records = new Map<string, InboxRecord>()
  const intents = new Map<string, DurableSendIntent>()
  const entries = new Map<string, Exported["entries"][number]>()
  const sessions = new Map<string, Exported["agentSessions"][number]>()
  for (const subject of subjects) {
    const footprint = new Footprint(subject)
    yield* survey(state, footprint, {
      record: (record) => records.set(record.id, record),
      intent: (intent) => intents.set(intent.id, intent)
    })
    for (const { space, key, shown } of yield* findEntries({ state, footprint, isChannelGone: subject.all === true }))
      if (shown !== undefined) entries.set(`${space} ${key}`, { space, key, value: shown })
    for (const { channel, sessionId } of yield* agentSessionsOf(state, footprint))
      sessions.set(sessionId, { channel, sessionId })
  }
  return {
    inbox: [...records.values()].sort(oldestFirst),
    outbox: [...intents.values()].sort(oldestFirst).map((intent) => Struct.omit(intent, "_tag")),
    entries: [...entries.values()],
    files: Arr.flatten(yield* Effect.forEach(intents.values(), (intent) => filesOf(state, intent))),
    agentSessions: [...sessions.values()]
  }
})
