import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ConfigError } from "../../schema/Failure.js"
import { type HookInput, HookSet, type HookSettings } from "../../schema/Hook.js"
import { decodeSettings } from "../../schema/Settings.js"
import type { Channels } from "../../services/Channels.js"
import { sharedLimits } from "../../services/Limits.js"
import type { Receive } from "../../services/Receive.js"
import { sharedSecrets } from "../../services/Secrets.js"
import { HookTable, makeHookTable } from "./hooks/HookTable.js"

export { type HookOutcome, HookTable, type HookTableService } from "./hooks/HookTable.js"
export type { HookRequest } from "./hooks/Schemes.js"

const decode = (hooks: Readonly<Record<string, HookInput>>) => decodeSettings(HookSet, hooks, "hooks")

/**
 * `layer`, for hooks that have been decoded already.
 * @internal
 */
export const layerDecoded = (
  hooks: Readonly<Record<string, HookSettings>>
): Layer.Layer<HookTable, ConfigError, Receive | Channels> =>
  Layer.effect(
    HookTable,
    Effect.tap(makeHookTable, (table) => table.replace(hooks))
  ).pipe(Layer.provide([sharedLimits, sharedSecrets]))

/** Lets other services start a turn with a signed request, by name. `signedHooks` of `postrider/http` serves them. */
export const layer = (
  hooks: Readonly<Record<string, HookInput>>
): Layer.Layer<HookTable, ConfigError, Receive | Channels> =>
  Layer.unwrapEffect(Effect.map(decode(hooks), layerDecoded))

/** Replaces the hooks of a running `layer`. The turns that they have started go on. */
export const replace = (hooks: Readonly<Record<string, HookInput>>): Effect.Effect<void, ConfigError, HookTable> =>
  Effect.flatMap(Effect.all([HookTable, decode(hooks)]), ([table, decoded]) => table.replace(decoded))
