import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  CertificateAuthority,
  type ChannelDefinition,
  ChannelError,
  ConfigError,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type Inlet,
  type MessageTarget,
  makeBacklog,
  Secret,
  withDefault
} from "../../../channel-message.js"
import { makeClient } from "./Client.js"
import { type Heard, normalize } from "./Inbound.js"
import { isChannel, isTarget } from "./Line.js"
import { unreachable } from "./Wire.js"

const Config = Schema.Struct({
  host: Schema.String.pipe(
    Schema.pattern(/^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i, {
      message: () => "Expected a host name alone, such as irc.libera.chat; the port goes in `port`"
    })
  ),
  /** 6697 with TLS, and 6667 without. */
  port: Schema.optional(Schema.Int.pipe(Schema.between(1, 65_535))),
  tls: withDefault(Schema.Boolean, true),
  ca: Schema.optional(CertificateAuthority),
  nick: Schema.String.pipe(
    Schema.pattern(/^[A-}][A-}\d-]{0,29}$/, {
      message: () => "Expected a nick of up to 30 letters, digits and _-[]\\^{}|`, which starts with no digit or dash"
    })
  ),
  /** The server's own password. */
  password: Schema.optional(Secret),
  sasl: Schema.optional(Schema.Struct({ account: Schema.NonEmptyString, password: Secret })),
  /** Channels to join besides those under `groups`. */
  join: withDefault(Schema.Array(Schema.String), []),
  channelKeys: withDefault(Schema.Record({ key: Schema.String, value: Secret }), {})
})

const keepAliveMs = 60_000

/** IRC, with TLS and SASL. A message cannot be edited, looked up or sent under a key. */
export const irc: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "irc",
  about: {
    title: "IRC",
    example: { host: "irc.example.org", nick: "postrider" },
    testedAgainst: "real InspIRCd (with TLS, and SASL through Atheme) and ngIRCd servers"
  },
  config: Config,
  make: Effect.fnUntraced(function* (config, host) {
    const listed = Object.keys(host.settings.groups).filter((name) => name !== "*")
    const names = [...new Set([...listed, ...config.join, ...Object.keys(config.channelKeys)])]
    const wrong = names.find((name) => !isChannel(name) || !isTarget(name))
    if (wrong !== undefined) {
      return yield* new ConfigError({
        message: `channels.${host.name}: ${JSON.stringify(wrong)} is no IRC channel. Write it as "#name", in quotes, with no space or comma`
      })
    }

    const backlog = makeBacklog<Heard>()
    const news = yield* Effect.makeLatch()
    let isListener = false
    const connected = yield* makeClient({
      ...config,
      port: config.port ?? (config.tls ? 6697 : 6667),
      channels: names.map((name) => {
        const key = config.channelKeys[name]
        return key ? [name, Redacted.value(key)] : [name]
      }),
      onMessage: (message) => {
        if (isListener) backlog.add([message])
        news.unsafeOpen()
      },
      onClose: () => news.unsafeOpen()
    })

    const connectedFor = ({ id }: MessageTarget) =>
      isTarget(id)
        ? connected
        : Effect.fail(
            new ChannelError({
              kind: "invalid_payload",
              message: `${JSON.stringify(id)} is not one IRC nick or channel`
            })
          )

    const listen = Effect.fnUntraced(function* (inlet: Inlet<Heard>) {
      isListener = true
      const { ping, ended } = yield* connected
      yield* inlet.alive
      // A ping that gets no answer ends the connection, which the loop below reports.
      const keepAlive = Effect.delay(Effect.andThen(ping, inlet.alive), keepAliveMs)
      yield* Effect.forkScoped(Effect.ignore(Effect.forever(keepAlive)))
      while (true) {
        yield* news.close
        const reason = ended()
        if (!backlog.isEmpty()) yield* backlog.before(inlet).deliver([])
        else if (reason !== undefined) return yield* unreachable(reason)
        else yield* news.await
      }
    })

    return defineChannelMessageAdapter<Heard>({
      capabilities: {
        // What is left of a line's 512 bytes once a server has put the longest sender and target in front.
        text: { maxLength: 320, unit: "byte" },
        // Reactions and replies need a server with IRCv3's `message-tags` and `msgid`.
        reactions: true,
        events: { reaction: true, botRemoved: true },
        reads: ["quote"],
        delivery: { overConnection: true },
        pacing: { account: [{ count: 4, perMs: 8000 }] }
      },
      account: Effect.succeed({ id: `${config.nick}@${config.host}`, name: config.nick }),
      probe: Effect.flatMap(connected, ({ ping }) => ping),
      checkSetup: Effect.map(connected, ({ refusedJoins }) =>
        refusedJoins.map((refusal) => ({
          result: "warning",
          detail: `Could not join a channel. ${refusal}`,
          mend: "Check its name and `channelKeys`, or have the bot invited or logged in with `sasl`."
        }))
      ),
      render: { dialect: Dialects.irc },
      send: {
        send: Effect.fnUntraced(function* ({ message: { target } }, unit) {
          const { privmsg } = yield* connectedFor(target)
          return { platformMessageId: yield* privmsg(target.id, unit.payload.text) }
        }),
        react: (reaction) => Effect.flatMap(connectedFor(reaction.target), ({ react }) => react(reaction))
      },
      receive: { listen, normalize: (message) => Effect.sync(() => normalize(message, listed)) }
    })
  })
})

export default irc
