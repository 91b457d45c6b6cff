import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Pairing, pairingOf } from "../../services/internal/receive/Pairing.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { State } from "../../services/State.js"
import { CommandFailed } from "./ExitCodes.js"
import { type ConfigSource, config, json, withGuest, withStore } from "./Options.js"
import { print, table } from "./Output.js"

const withPairing = <A, E>(
  options: { readonly config: ConfigSource },
  use: (pairing: Pairing) => Effect.Effect<A, E>
) =>
  withStore(
    options,
    Effect.flatMap(State, (state) => use(pairingOf(state)))
  )

const list = Command.make("list", { config, json }, (options) =>
  Effect.flatMap(
    withPairing(options, (pairing) => pairing.list),
    (entries) =>
      print(options.json, entries, (all) =>
        all.length === 0
          ? "No one has asked to pair."
          : table(
              ["STATUS", "CODE", "CHANNEL", "USER", "NAME", "SINCE"],
              all.map(({ status, code, channel, userId, name, at }) => [
                status,
                code,
                channel,
                userId,
                name,
                new Date(at).toISOString()
              ])
            )
      )
  )
).pipe(Command.withDescription("Show open requests and approved users."))

/** `[channel] <value>`: the channel matters only where two have the same value. */
const scoped = (name: string) => Args.between(Args.text({ name: `[channel] ${name}` }), 1, 2)

const approve = Command.make("approve", { config, json, words: scoped("code") }, (options) =>
  withGuest(
    options,
    Effect.gen(function* () {
      const code = options.words.at(-1) ?? ""
      const entry = yield* (yield* Receive).approvePairing(code)
      if (entry === undefined)
        return yield* new CommandFailed({ message: `No open request has the code ${code}. A code lasts an hour.` })
      yield* print(options.json, entry, ({ userId, channel }) => `Approved ${userId} on ${channel}.`)
    }).pipe(Effect.provide(Layer.provide(Receive.layer, Ownership.layerGuest)))
  )
).pipe(Command.withDescription("Let in the user who was given a code."))

const revoke = Command.make("revoke", { config, json, words: scoped("user") }, (options) =>
  withPairing(
    options,
    Effect.fnUntraced(function* (pairing) {
      const [user, channel] = options.words.toReversed()
      const found = (yield* pairing.list).filter(
        (entry) => (entry.userId === user || entry.code === user) && (channel ?? entry.channel) === entry.channel
      )
      const [entry, other] = found
      if (entry === undefined)
        return yield* new CommandFailed({ message: `${user} is not paired. See: postrider pairing list` })
      if (other)
        return yield* new CommandFailed({
          message: `${user} is in several channels. Say which: postrider pairing revoke ${entry.channel} ${user}`
        })
      yield* pairing.revoke(entry.channel, entry.userId)
      yield* print(options.json, entry, ({ userId }) => `Revoked ${userId} on ${entry.channel}.`)
    })
  )
).pipe(Command.withDescription("End a user's access, or refuse their request."))

export const pairing = Command.make("pairing").pipe(
  Command.withDescription("Decide which strangers may talk to the agent."),
  Command.withSubcommands([list, approve, revoke])
)
