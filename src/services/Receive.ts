import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Destination } from "../schema/Destination.js"
import type { ChannelHealth } from "../schema/Events.js"
import { ConfigError, firstMistake, StoreError } from "../schema/Failure.js"
import type { RecordOptions } from "../schema/Inbox.js"
import { lackOfId, mended } from "../schema/inbound/Sanitize.js"
import { triggerSessionKey } from "../schema/Keys.js"
import { ChannelMessage, type MessageActor, type MessageTarget, type SystemReason } from "../schema/Message.js"
import type { WebhookRequest, WebhookResponse } from "./Adapter.js"
import type { Channels } from "./Channels.js"
import { type OpenChannel, OpenChannels } from "./internal/channels/OpenChannels.js"
import { latestProvided, Provided } from "./internal/host/Composition.js"
import { addInboundFilter, type InboundFilter } from "./internal/host/Filters.js"
import { isOurs, ours } from "./internal/host/Ours.js"
import { operatorsChats } from "./internal/questions/Approvers.js"
import { makeQuestionActions, type QuestionActions } from "./internal/questions/QuestionActions.js"
import { Acceptor, type AcceptResult, type IncomingMessage } from "./internal/receive/Accept.js"
import { makeAcknowledgements } from "./internal/receive/Acknowledgements.js"
import { CurrentArrival } from "./internal/receive/Arrival.js"
import { Inbox } from "./internal/receive/Inbox.js"
import type { InletServices } from "./internal/receive/Inlet.js"
import { type Listening, makeListening } from "./internal/receive/Listening.js"
import { makeOperatorActions, type OperatorActions } from "./internal/receive/Operator.js"
import { type MessageReceiveContext, makeReceiveContext } from "./internal/receive/ReceiveContext.js"
import { Timers } from "./internal/runtime/Timers.js"
import { type LinkedFile, linkedFile } from "./internal/send/FileLinks.js"
import { Outbox } from "./internal/send/Outbox.js"
import { withoutParentSpan } from "./internal/telemetry/Spans.js"
import { listenerOf, Ownership } from "./Ownership.js"
import { State } from "./State.js"

/** A turn that the gateway's own side asks for, and that `Access` is therefore not asked about. */
export interface Trigger {
  readonly channel: string
  readonly target: MessageTarget
  readonly prompt: string
  /** The same key starts no second turn. */
  readonly key: string
  readonly reason: SystemReason
  /** By default each conversation has one session for each reason. */
  readonly sessionKey?: string | undefined
  /** A named agent. By default, the one that `Routes` gives for the conversation. */
  readonly agent?: string | undefined
  /** The person on whose behalf it runs. It takes their route, its questions go to them, and its usage is theirs. */
  readonly sender?: MessageActor | undefined
}

export interface ReceiveService extends OperatorActions, QuestionActions {
  /**
   * Once this has answered `recorded`, the message will get its outcome, whatever happens to the process. Every message
   * from a platform comes through here too.
   */
  readonly accept: (message: IncomingMessage) => Effect.Effect<AcceptResult, StoreError>
  readonly trigger: (trigger: Trigger) => Effect.Effect<AcceptResult, StoreError>
  /** For a host that runs the turn itself. */
  readonly begin: (message: IncomingMessage) => Effect.Effect<MessageReceiveContext, ConfigError>
  /** Releases the transport that is waiting, under the `manual` policy, for this inbox record. */
  readonly ack: (id: string) => Effect.Effect<void>
  /** Verifies a platform's request, and accepts the messages in it. */
  readonly webhook: (channel: string, request: WebhookRequest) => Effect.Effect<WebhookResponse>
  /**
   * The file that a platform asks for, by the token in the link that it was given.
   * @internal
   */
  readonly linkedFile: (token: string) => Effect.Effect<LinkedFile | undefined, StoreError>
  /**
   * The direct chats of every channel's operators.
   * @internal
   */
  readonly operators: Effect.Effect<ReadonlyArray<Destination>, StoreError>
  /**
   * Whether a channel exists, which a server asks before it reads a webhook's body.
   * @internal
   */
  readonly hasChannel: (name: string) => boolean
  readonly health: Effect.Effect<ReadonlyArray<ChannelHealth>>
  /** Polls and holds connections for as long as the scope lasts. `Postrider.layer` runs it. */
  readonly listen: Effect.Effect<void, never, Scope.Scope>
  /**
   * Begins no more turns, and waits up to `drainMs` for those that run. Messages are still stored, and approvals and
   * cancels take effect. `Postrider.layer` runs it at shutdown. Run it sooner to close a server of your own afterwards.
   */
  readonly drain: Effect.Effect<void>
}

const validate = Schema.validateEither(ChannelMessage)

/** After this long the platform is not acknowledged, and so brings the message again. */
const wrapperDeadlineMs = 60_000

const wrapperHangs = () =>
  new StoreError({ reason: "unavailable", message: "Receive.accept did not answer within a minute" })

const noSuchChannel: WebhookResponse = { status: 404, contentType: "text/plain", body: "No such channel" }

const make = Effect.gen(function* () {
  const state = yield* State
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const acceptor = yield* Acceptor
  const ownership = yield* Ownership
  const channels = yield* OpenChannels
  const { now, timeout } = yield* Timers
  const acknowledgements = yield* makeAcknowledgements
  const hostsReceive = yield* latestProvided(Receive)

  /** The message's channel and the message as it can be stored, or else what is wrong with it. */
  const check = (input: IncomingMessage): Either.Either<readonly [OpenChannel, ChannelMessage], string> => {
    const channel = channels.get(input.channel)
    if (channel === undefined) return Either.left(`No channel is named ${input.channel}`)
    const message = validate({ ...input, direction: "inbound" })
    if (Either.isLeft(message)) return Either.left(firstMistake(message.left))
    const mistake = lackOfId(message.right)
    return mistake ? Either.left(mistake) : Either.right([channel, mended(message.right)])
  }

  const accept = (input: IncomingMessage, options?: RecordOptions) =>
    Effect.flatMap(CurrentArrival, (arrival) =>
      Either.match(check(input), {
        onLeft: (reason) => Effect.succeed<AcceptResult>({ status: "refused", id: "", reason }),
        onRight: ([channel, message]) => acceptor.accept(channel, message, options, arrival)
      })
    )

  // What a platform sends goes to the `Receive` that the host sees, which may be one that wraps this.
  const fromPlatform: InletServices["accept"] = (channel, message, arrival) => {
    const receive = hostsReceive()
    if (receive === undefined || isOurs(receive.accept)) return acceptor.accept(channel, message, {}, arrival)
    const accepted = Effect.suspend(() => receive.accept(message))
    return timeout(Effect.provideService(accepted, CurrentArrival, arrival), wrapperDeadlineMs, wrapperHangs)
  }
  const { hearChatEvent, hostCommands } = acceptor
  const inlets = { accept: fromPlatform, hearChatEvent, state, outbox, acknowledgements, hostCommands }
  const listenings = new WeakMap<OpenChannel, Listening>()
  const listeningOf = (channel: OpenChannel) => {
    const listening = listenings.get(channel) ?? makeListening(inlets, channel, now)
    listenings.set(channel, listening)
    return listening
  }

  return {
    ...(yield* makeOperatorActions),
    ...(yield* makeQuestionActions),
    accept: ours((message) => accept(message)),
    trigger: ({ channel, target, prompt, key, reason, sessionKey, sender, agent }) =>
      accept(
        { id: key, eventId: `${reason}:${key}`, channel, target, sender, body: { text: prompt } },
        {
          answerAs: { kind: "system", reason },
          agent,
          sessionKey: sessionKey ?? triggerSessionKey({ channel, target }, reason)
        }
      ),
    begin: (input) =>
      Effect.mapBoth(
        Effect.suspend(() => check(input)),
        {
          onFailure: (message) => new ConfigError({ message }),
          onSuccess: ([channel, message]) =>
            makeReceiveContext({ state, inbox, acceptor }, channel, message, acknowledgements.ack)
        }
      ),
    ack: acknowledgements.ack,
    drain: inbox.lanes.drain,
    linkedFile: (token) => linkedFile(state, token),
    hasChannel: (name) => channels.get(name) !== undefined,
    webhook: (name, request) =>
      Effect.suspend(() => {
        const channel = channels.get(name)
        return channel ? listeningOf(channel).webhook(request) : Effect.succeed(noSuchChannel)
      }),
    operators: Effect.suspend(() =>
      Effect.forEach(channels.transports.values(), ({ channel }) =>
        Effect.map(operatorsChats(state, channel), (chats) =>
          chats.map((target) => ({ channel: channel.name, target }))
        )
      )
    ).pipe(Effect.map((chats) => chats.flat())),
    health: Effect.sync(() =>
      Array.from(channels.transports.values(), ({ channel, throttle }) => ({
        ...listeningOf(channel).health(),
        outage: throttle.outage,
        agents: inbox.agentHealth.of(channel.name)
      }))
    ),
    listen: channels.forEach((channel) => {
      const { run } = listeningOf(channel)
      return run ? ownership.singleton(listenerOf(channel.name), withoutParentSpan(run)) : Effect.void
    })
  } satisfies ReceiveService
})

/** Everything inbound comes through here, and is stored before anyone is told that we have it. */
export class Receive extends Context.Tag("postrider/Receive")<Receive, ReceiveService>() {
  static readonly layer: Layer.Layer<Receive, ConfigError | StoreError, State | Channels> = Layer.scoped(
    Receive,
    make
  ).pipe(Layer.provide(Acceptor.layer), Layer.provide(Provided.layer))

  /**
   * Lets you change or refuse every inbound message before it is stored, wherever it comes from. If the filter fails,
   * the message is refused and its sender is told. Filters add up, wherever they are provided.
   */
  static readonly filter: <R = never>(filter: InboundFilter<R>) => Layer.Layer<never, never, R> = addInboundFilter

  static readonly accept = (message: IncomingMessage): Effect.Effect<AcceptResult, StoreError, Receive> =>
    Effect.flatMap(Receive, (receive) => receive.accept(message))

  static readonly trigger = (trigger: Trigger): Effect.Effect<AcceptResult, StoreError, Receive> =>
    Effect.flatMap(Receive, (receive) => receive.trigger(trigger))
}
