import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { ConfigError, firstMistake, type StoreError } from "../schema/Failure.js"
import { type Erased, type Exported, Subject, type SubjectInput } from "../schema/forgetting/Subject.js"
import { type ConversationInput, ConversationRef, type Pause } from "../schema/Pause.js"
import type { Agent } from "./Agent.js"
import { Agents, sharedAgents } from "./Agents.js"
import type { Channels } from "./Channels.js"
import { allPauses, makePausing } from "./internal/commands/Pausing.js"
import { engineLayer } from "./internal/Engine.js"
import { makeErase } from "./internal/forgetting/Erase.js"
import { exportData } from "./internal/forgetting/Export.js"
import { byChannel } from "./internal/forgetting/People.js"
import { sharedOr } from "./internal/host/Composition.js"
import { Inbox } from "./internal/receive/Inbox.js"
import { Routes } from "./Routes.js"
import { State } from "./State.js"

/** A `ConfigError` says that an argument is wrong. */
type Result<A, R = never> = Effect.Effect<A, ConfigError | StoreError, R>

type Subjects = SubjectInput | ReadonlyArray<SubjectInput>

export interface ConversationsService {
  /** All that is stored of a person, a chat or a channel, as plain JSON. */
  readonly export: (subjects: Subjects) => Result<Exported>
  /**
   * Cancels the subjects' work, erases all that is stored of them, and has the agent delete its sessions. A SQLite file
   * is then written anew, so erase many subjects in one call. If it fails, calling it again completes it.
   */
  readonly erase: (subjects: Subjects) => Result<Erased>
  /**
   * Hands a conversation to a human. Its messages are recorded and begin no turn, and a turn that is running is
   * cancelled. False if it was paused already.
   */
  readonly pause: (conversation: ConversationInput) => Result<boolean>
  /** Hands it back. The agent's next prompt there says what was said meanwhile. False if it was not paused. */
  readonly unpause: (conversation: ConversationInput) => Result<boolean>
  readonly paused: Effect.Effect<ReadonlyArray<Pause>, StoreError>
  /**
   * The name of the agent that answers in a session.
   * @internal
   */
  readonly agentOf: (channel: string, sessionKey: string) => string
}

const decode = <A, I>(schema: Schema.Schema<A, I>, input: unknown) =>
  Effect.mapError(
    Schema.decodeUnknown(schema, { onExcessProperty: "error" })(input),
    (error) => new ConfigError({ message: firstMistake(error) })
  )

const make = Effect.gen(function* () {
  const state = yield* State
  const routes = yield* Routes
  const erase = yield* makeErase
  const pausing = yield* makePausing
  const agents = yield* Agents

  const subjectsIn = (given: Subjects) =>
    Effect.flatMap(
      Effect.forEach(Arr.ensure(given), (subject) => decode(Subject, subject)),
      (subjects) => byChannel(state, routes, subjects)
    )
  const change = (name: keyof typeof pausing) => (given: ConversationInput) =>
    Effect.flatMap(decode(ConversationRef, given), (conversation) =>
      state.transact((tx) => pausing[name](tx, conversation))
    )

  return {
    export: (given) => Effect.flatMap(subjectsIn(given), (subjects) => exportData(state, subjects)),
    erase: (given) => Effect.flatMap(subjectsIn(given), erase),
    pause: change("pause"),
    unpause: change("unpause"),
    paused: allPauses(state),
    agentOf: (channel, sessionKey) => agents.nameOf({ channel, sessionKey })
  } satisfies ConversationsService
})

/** What an operator does with whole conversations: hand one to a human, export it, or erase it. */
export class Conversations extends Context.Tag("postrider/Conversations")<Conversations, ConversationsService>() {
  static readonly layer: Layer.Layer<Conversations, ConfigError | StoreError, State | Channels | Agent> = Layer.effect(
    Conversations,
    make
  ).pipe(Layer.provide(Inbox.layer), Layer.provide([engineLayer, sharedAgents, sharedOr(Routes, Routes.layer)]))

  static readonly export = (subjects: Subjects): Result<Exported, Conversations> =>
    Effect.flatMap(Conversations, (conversations) => conversations.export(subjects))

  static readonly erase = (subjects: Subjects): Result<Erased, Conversations> =>
    Effect.flatMap(Conversations, (conversations) => conversations.erase(subjects))

  static readonly pause = (conversation: ConversationInput): Result<boolean, Conversations> =>
    Effect.flatMap(Conversations, (conversations) => conversations.pause(conversation))

  static readonly unpause = (conversation: ConversationInput): Result<boolean, Conversations> =>
    Effect.flatMap(Conversations, (conversations) => conversations.unpause(conversation))

  static readonly paused: Effect.Effect<ReadonlyArray<Pause>, StoreError, Conversations> = Effect.suspend(() =>
    Effect.flatMap(Conversations, (conversations) => conversations.paused)
  )
}
