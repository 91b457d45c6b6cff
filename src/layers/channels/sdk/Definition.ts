import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { MessageCapabilities } from "../../../schema/Capabilities.js"
import { ChannelSettings, type ChannelSettingsInput } from "../../../schema/Config.js"
import type { ChannelError, ConfigError } from "../../../schema/Failure.js"
import { decodeSettings } from "../../../schema/Settings.js"
import type {
  Account,
  ChannelHost,
  ChannelMessageAdapter,
  MessageLiveAdapter,
  MessageOriginAdapter,
  MessageReceiveAdapter,
  MessageSendAdapter,
  SetupFinding,
  TaskLifecycleHook
} from "../../../services/Adapter.js"
import type { ChannelSpec, ConfiguredChannel } from "../../../services/Channels.js"
import { type MessageRenderAdapter, makeRenderer } from "./render/Renderer.js"

export interface ChannelMessageAdapterInput<Raw> {
  readonly capabilities: MessageCapabilities
  /** Who the credentials belong to. The core remembers the first answer. */
  readonly account: Effect.Effect<Account, ChannelError>
  /** A harmless call that shows the platform answering and the credentials working. The default is `account`. */
  readonly probe?: Effect.Effect<unknown, ChannelError>
  /** What `doctor` reports once the probe has passed, such as a missing subscription. It changes nothing. */
  readonly checkSetup?: Effect.Effect<ReadonlyArray<SetupFinding>, ChannelError>
  readonly send: MessageSendAdapter
  readonly receive?: MessageReceiveAdapter<Raw>
  readonly live?: MessageLiveAdapter
  readonly origin?: MessageOriginAdapter<Raw>
  readonly onTaskLifecycle?: TaskLifecycleHook
  /** Plain text if absent. */
  readonly render?: MessageRenderAdapter
}

/** Makes an adapter from a platform's translations. */
export const defineChannelMessageAdapter = <Raw = never>(
  input: ChannelMessageAdapterInput<Raw>
): ChannelMessageAdapter => {
  const { receive, origin } = input
  return {
    capabilities: input.capabilities,
    account: input.account,
    probe: input.probe ?? input.account,
    checkSetup: input.checkSetup,
    send: input.send,
    live: input.live,
    encodeOrigin: origin?.encode,
    onTaskLifecycle: input.onTaskLifecycle,
    render: makeRenderer(input.capabilities, input.render ?? {}),
    receive: receive && ((use) => use(receive, origin))
  }
}

export interface ChannelAbout {
  readonly title: string
  /** The least settings that work, as `postrider init` writes them. Credentials are `$NAMES`. */
  readonly example: Readonly<Record<string, unknown>>
  /** What the adapter has really been run against. */
  readonly testedAgainst?: string
}

/** A host may hand over any text as `Redacted`, which is how `Config.redacted` reads a credential. */
type Redactable<Settings> = {
  [Key in keyof Settings]: string extends Settings[Key] ? Settings[Key] | Redacted.Redacted : Redactable<Settings[Key]>
}

/** A platform. Call it with settings to get a channel; as a module's default export, the config can name it. */
export interface ChannelDefinition<Input = never> {
  (settings: Redactable<Input> & ChannelSettingsInput): ChannelSpec
  readonly type: string
  readonly about: ChannelAbout
  /** The platform's own settings. */
  readonly fields: Schema.Struct.Fields
  readonly fromConfig: (settings: unknown) => ChannelSpec
}

const secretsIn = (value: unknown): ReadonlyArray<string> => {
  if (Redacted.isRedacted(value)) return [String(Redacted.value(value))]
  return Predicate.isObject(value) ? Object.values(value).flatMap(secretsIn) : []
}

const revealed = (value: unknown): unknown => {
  if (Redacted.isRedacted(value)) return Redacted.value(value)
  if (Array.isArray(value)) return value.map(revealed)
  return Predicate.isRecord(value) && Object.getPrototypeOf(value) === Object.prototype
    ? Record.map(value, revealed)
    : value
}

/** Declares a platform: its name, its settings, and how to make its adapter from them. */
export const defineChannel = <A, I>(definition: {
  readonly type: string
  readonly about: ChannelAbout
  readonly config: Schema.Schema<A, I> & { readonly fields: Schema.Struct.Fields }
  /** The parts of a `Secret` that are credentials on their own, such as the key in a key file. */
  readonly innerSecrets?: (config: A) => ReadonlyArray<string>
  /** Makes no platform call, so that the gateway starts while a platform is down. */
  readonly make: (config: A, host: ChannelHost) => Effect.Effect<ChannelMessageAdapter, ConfigError, Scope.Scope>
}): ChannelDefinition<I> => {
  const { type, about, config } = definition
  const fromConfig = (input: unknown): ChannelSpec => ({
    configure: (name) =>
      Effect.map(
        decodeSettings(Schema.extend(config, ChannelSettings), input, `channels.${name}`),
        (settings): ConfiguredChannel => ({
          type,
          settings,
          secrets: [...secretsIn(settings), ...(definition.innerSecrets?.(settings) ?? [])],
          fingerprint: createHash("sha256")
            .update(JSON.stringify([settings, secretsIn(settings)]))
            .digest("hex")
            .slice(0, 16),
          open: (host) => definition.make(settings, host)
        })
      )
  })
  return Object.assign((settings: unknown) => fromConfig(revealed(settings)), {
    type,
    about,
    fields: config.fields,
    fromConfig
  })
}
