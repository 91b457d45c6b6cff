/** What the gateway lends to an adapter. */
import type * as Effect from "effect/Effect"
import type { ChannelSettings } from "../../schema/Config.js"
import type { ChannelError } from "../../schema/Failure.js"
import type { MessageAttachment } from "../../schema/Message.js"
import type { HttpService } from "../Http.js"
import type { UnitContext } from "./Sending.js"

/**
 * Text that an adapter keeps across restarts. An entry expires after its `ttlMs`: 30 days if absent, never if `Infinity`.
 * One that expires is erased with a chat or a person whose id is a step of its key, as in `seen/<id>`, or is the `chatId`
 * of its JSON value.
 */
export interface ChannelStore {
  readonly get: (key: string) => Effect.Effect<string | undefined, ChannelError>
  readonly set: (key: string, value: string, ttlMs?: number) => Effect.Effect<void, ChannelError>
  readonly remove: (key: string) => Effect.Effect<void, ChannelError>
  /** The entries whose keys start with `prefix`, in key order, up to `limit` or else 1,000. */
  readonly list: (
    prefix: string,
    limit?: number
  ) => Effect.Effect<ReadonlyArray<readonly [key: string, value: string]>, ChannelError>
  /**
   * Makes all of the `changes` in one commit, or none: undefined removes an entry. It also moves the entry `version.key`
   * on, and gives false if that no longer has the value `version.from`, because another process has written first.
   */
  readonly setAll: (
    changes: ReadonlyMap<string, string | undefined>,
    version: { readonly key: string; readonly from: string | undefined; readonly to: string },
    ttlMs?: number
  ) => Effect.Effect<boolean, ChannelError>
}

/** What the gateway lends to an adapter. */
export interface ChannelHost {
  /** The channel's key in the config. */
  readonly name: string
  readonly settings: ChannelSettings
  readonly http: HttpService
  readonly store: ChannelStore
  /** For tokens that the platform issues. They live in a table of their own, which no API or command prints. */
  readonly secrets: ChannelStore
  /** Whether a user is let in, for what is not a message (an invitation). Asking opens no pairing request. */
  readonly isAllowed: (userId: string) => Effect.Effect<boolean, ChannelError>
  /**
   * For a platform that takes no uploads. It serves a unit's stored file for a while, at an unguessable address below
   * `webhookUrl`, which is where the platform reaches this channel's webhook. A repeat of the unit gets the same address.
   */
  readonly linkTo: (
    ctx: UnitContext,
    attachment: MessageAttachment,
    webhookUrl: string
  ) => Effect.Effect<string, ChannelError>
}
