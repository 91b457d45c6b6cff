/** Claims about the public types. Nothing here is run: test/real/Package.test.ts compiles it against the tarball. */
import { Context, Effect, Layer, Schema } from "effect"
import {
  Access,
  Agent,
  AuthFailure,
  ChannelIdentity,
  type Channels,
  Commands,
  ConfigError,
  Http,
  Lifecycle,
  Limits,
  Live,
  OutboundMessage,
  Ownership,
  Postrider,
  Receive,
  Routes,
  Secrets,
  Send,
  type SendService,
  Sessions,
  type State,
  type StoreError,
  Transcriber,
  Turn
} from "postrider"
import { TestGateway } from "postrider/testing"
import { expectTypeOf } from "vitest"

const needsOf = <A, E, R>(_layer: Layer.Layer<A, E, R>) => expectTypeOf<R>()

class Database extends Context.Tag("Database")<Database, string>() {}

// The core names every service that can be replaced, and each but three has a default that is a plain layer.
needsOf(Postrider.layerCore).toEqualTypeOf<
  | Send
  | Receive
  | Live
  | State
  | ChannelIdentity
  | Channels
  | Agent
  | Access
  | Sessions
  | Routes
  | Http
  | Lifecycle
  | Ownership
  | Transcriber
>()
needsOf(Postrider.layer).toEqualTypeOf<State | Channels | Agent>()

const allButAccess = Layer.provide(Postrider.layerCore, [
  Send.layer,
  Receive.layer,
  Live.layer,
  ChannelIdentity.layer,
  Sessions.layer,
  Routes.layer,
  Http.layer,
  Lifecycle.layer,
  Ownership.layer,
  Transcriber.layerNone
])
needsOf(Layer.provide(allButAccess, Access.layer)).toEqualTypeOf<State | Channels | Agent>()
// A layer that is merged beside the core does not count as provided.
needsOf(Layer.merge(allButAccess, Access.layer)).toEqualTypeOf<State | Channels | Agent | Access>()

// What a host's function needs, its layer needs. An agent gets `Send` and `Turn` from the gateway.
const uses = Effect.zipRight(Send, Database)
needsOf(Agent.fromEffect(() => Effect.zipRight(Turn, uses))).toEqualTypeOf<Database>()
needsOf(Commands.layer([{ name: "a", description: "", run: () => uses }])).toEqualTypeOf<Database | Send>()
needsOf(Lifecycle.listener({ onDelivery: () => Send, onReceive: () => Database })).toEqualTypeOf<Database | Send>()
needsOf(Send.filter((message) => Effect.as(Database, message))).toEqualTypeOf<Database>()
needsOf(Receive.filter((message) => Effect.as(Database, message))).toEqualTypeOf<Database>()

const wrapper = Layer.provide(
  Layer.function(Send, Send, (send): SendService => ({ ...send })),
  Send.layer
)
needsOf(TestGateway.layer({ layer: wrapper })).toEqualTypeOf<never>()
// Outside the test gateway, a wrapper lacks the state and the channels that only the gateway has.
needsOf(Layer.provide(TestGateway.layer(), wrapper)).toEqualTypeOf<State | Channels>()

// Failures and Schemas are values.
new AuthFailure({ message: "", intentId: "", willRetry: false })
expectTypeOf(Schema.decodeSync(OutboundMessage)).returns.toEqualTypeOf<OutboundMessage>()
expectTypeOf(new ConfigError({ message: "" })._tag).toEqualTypeOf<"PostriderConfigError">()
expectTypeOf<Layer.Layer.Error<typeof Postrider.layer>>().toEqualTypeOf<ConfigError | StoreError>()

// The engine's parts are hidden.
expectTypeOf<[keyof typeof Limits, keyof typeof Secrets, keyof typeof Commands]>().toEqualTypeOf<
  ["layer", "layer", "layer"]
>()
expectTypeOf<keyof State["Type"]>().toEqualTypeOf<"inbox" | "outbox" | "store">()
expectTypeOf<keyof Ownership["Type"]>().toEqualTypeOf<"singleton" | "lost">()
expectTypeOf<keyof Lifecycle["Type"]>().toEqualTypeOf<"listen">()
