/**
 * The settings that add up, as a host sees them: each has only its `layer`. The engine reads them as references, and a
 * value that a host put into one directly would replace what its other layers have added.
 */
import { Agents as AgentsReference } from "./Agents.js"
import { Commands as CommandsReference } from "./Commands.js"
import { Limits as LimitsReference } from "./Limits.js"
import { Secrets as SecretsReference } from "./Secrets.js"

/** The agents that a route can name, beside the default one. */
export const Agents: Pick<typeof AgentsReference, "layer"> = AgentsReference

/** The host's own slash commands. */
export const Commands: Pick<typeof CommandsReference, "layer"> = CommandsReference

/** Every bound that the runtime keeps to. */
export const Limits: Pick<typeof LimitsReference, "layer"> = LimitsReference

/** Values to keep out of every log, record, prompt and chat. The channels' credentials are among them already. */
export const Secrets: Pick<typeof SecretsReference, "layer"> = SecretsReference
