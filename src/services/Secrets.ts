import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { addTo, oncePerGraph } from "./internal/host/Composition.js"
import { KnownSecrets } from "./internal/secrets/KnownSecrets.js"

/** Values to keep out of every log, record, prompt and chat. The channels' credentials are among them already. */
export class Secrets extends Context.Reference<Secrets>()("postrider/Secrets", {
  defaultValue: (): KnownSecrets => new KnownSecrets()
}) {
  /** Adds secrets of the host's own, such as an agent's API key. They add up, wherever they are provided. */
  static readonly layer = (values: ReadonlyArray<string>): Layer.Layer<never> =>
    addTo("Secrets.layer", Secrets, sharedSecrets, (secrets) => Effect.sync(() => secrets.add(values)))
}

/**
 * The one list of secrets that a graph of layers shares.
 * @internal
 */
export const sharedSecrets: Layer.Layer<Secrets> = oncePerGraph(Secrets, (outer) => outer.copy())

/**
 * Logs a line that quotes an agent or a host's code. Those serve every channel, and so may know any channel's secret.
 * @internal
 */
export const logScrubbed = (
  line: string,
  log: (line: string) => Effect.Effect<void> = Effect.logError
): Effect.Effect<void> => Effect.flatMap(Secrets, ({ forLogs }) => log(forLogs.scrub(line)))
