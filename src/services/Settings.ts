/**
 * The settings that add up, as a host sees them: each has only its `layer`. The engine reads them as references, and a
 * value that a host put into one directly would replace what its other layers have added.
 */

import type * as Layer from "effect/Layer"
import type { Agent } from "./Agent.js"
import { Agents as AgentsReference } from "./Agents.js"
import type { ChatCommand, ServicesOf } from "./Commands.js"
import { Commands as CommandsReference } from "./Commands.js"
import type { LimitValues } from "./Limits.js"
import { Limits as LimitsReference } from "./Limits.js"
import { Secrets as SecretsReference } from "./Secrets.js"

/** The agents that a route can name, beside the default one. */
export const Agents: {
  /** Gives an agent a name. Several of these add up, wherever they are provided. */
  readonly layer: <E, R>(name: string, agent: Layer.Layer<Agent, E, R>) => Layer.Layer<never, E, R>
} = AgentsReference

/** The host's own slash commands. */
export const Commands: {
  /** Adds commands, which may need services. They add up, wherever they are provided. */
  readonly layer: <Command extends ChatCommand<unknown>>(
    commands: ReadonlyArray<Command>
  ) => Layer.Layer<never, never, ServicesOf<Command>>
} = CommandsReference

/** Every bound that the runtime keeps to. */
export const Limits: {
  /** Changes some limits. Several of these add up, wherever they are provided. */
  readonly layer: (overrides: Partial<LimitValues>) => Layer.Layer<never>
} = LimitsReference

/** Values to keep out of every log, record, prompt and chat. The channels' credentials are among them already. */
export const Secrets: {
  /** Adds secrets of the host's own, such as an agent's API key. They add up, wherever they are provided. */
  readonly layer: (values: ReadonlyArray<string>) => Layer.Layer<never>
} = SecretsReference
