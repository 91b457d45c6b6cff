/** A session's model and mode. Agents offer each as a config option, or in one of the older ways, or not at all. */
import * as Effect from "effect/Effect"
import { AgentError } from "../../../schema/Failure.js"
import type { SessionInfo } from "../../../schema/SessionInfo.js"
import type { Connection } from "./Connection.js"
import { applyOffers, type SessionState, type Setting, setCurrentMode } from "./SessionState.js"

export interface Choice {
  readonly id: string
  readonly name: string
}

export interface Choices {
  readonly current: Choice
  /** The current one is among them. */
  readonly offered: ReadonlyArray<Choice>
  /** The config option that holds the setting, if one does. */
  readonly configId?: string
}

const listed = (currentId: string, offered: ReadonlyArray<Choice>): Choices => {
  const current = offered.find(({ id }) => id === currentId)
  const unlisted = { id: currentId, name: currentId }
  return current ? { current, offered } : { current: unlisted, offered: [...offered, unlisted] }
}

/** What a session can be set to, or undefined if its agent has not said. */
export const choicesOf = ({ configOptions, modes, models }: SessionState, setting: Setting): Choices | undefined => {
  const option = configOptions?.find(({ category, id }) => (category ?? id) === setting)
  if (option) {
    const values = option.options.flatMap((entry) => ("options" in entry ? entry.options : [entry]))
    const offered = values.map(({ value, name }) => ({ id: value, name }))
    return { ...listed(option.currentValue, offered), configId: option.id }
  }
  if (setting === "mode") return modes && listed(modes.currentModeId, modes.availableModes)
  const offered = models?.availableModels.map(({ modelId, name }) => ({ id: modelId, name })) ?? []
  return models && listed(models.currentModelId, offered)
}

const match = (offered: ReadonlyArray<Choice>, wanted: string): Choice | undefined => {
  const isWanted = (text: string) => text.toLowerCase() === wanted.toLowerCase()
  const named = offered.filter(({ id, name }) => isWanted(id) || isWanted(name))
  // Two providers may offer a model of the same name.
  return offered.find(({ id }) => id === wanted) ?? (named.length === 1 ? named[0] : undefined)
}

/** What a person would type. That is the id, unless it is one like Qwen Code's `$runtime|openai|gpt(openai)`. */
const labelOf = (offered: ReadonlyArray<Choice>, choice: Choice): string =>
  /[|()$]/.test(choice.id) && match(offered, choice.name) === choice ? choice.name : choice.id

/** The session's model or mode, if its agent has said. */
export const currentOf = (session: SessionState, setting: Setting): string | undefined => {
  const choices = choicesOf(session, setting)
  return choices && labelOf(choices.offered, choices.current)
}

/** A setting as people see it. `choose` accepts each of its labels. */
export const offerOf = (session: SessionState, setting: Setting): SessionInfo[Setting] => {
  const { current, offered = [] } = choicesOf(session, setting) ?? {}
  return current && { current: labelOf(offered, current), offered: offered.map((choice) => labelOf(offered, choice)) }
}

const set = async ({ agent }: Connection, session: SessionState, setting: Setting, id: string, configId?: string) => {
  const sessionId = session.id
  if (configId !== undefined) {
    applyOffers(session, await agent.request("session/set_config_option", { sessionId, configId, value: id }))
  } else if (setting === "mode") {
    await agent.request("session/set_mode", { sessionId, modeId: id })
    setCurrentMode(session, id)
  } else {
    await agent.request("session/set_model", { sessionId, modelId: id })
    session.models &&= { ...session.models, currentModelId: id }
  }
}

const maxListed = 40

/** Sets a session's model or mode, by its id or its name. The failure lists what there is to choose from. */
export const choose = Effect.fnUntraced(function* (
  connection: Connection,
  session: SessionState,
  setting: Setting,
  wanted: string
) {
  const refuse = (why: string) =>
    new AgentError({ reason: "misconfigured", message: `The agent's ${setting} cannot be "${wanted}". ${why}` })
  const choices = choicesOf(session, setting)
  // An agent need not list its choices again for a session that it resumes, so without a list it is simply asked.
  const choice = choices ? match(choices.offered, wanted) : { id: wanted }
  if (choice === undefined) {
    const labels = offerOf(session, setting)?.offered ?? []
    const more = labels.length > maxListed ? `, and ${labels.length - maxListed} more` : ""
    return yield* refuse(`It offers: ${labels.slice(0, maxListed).join(", ")}${more}`)
  }
  if (choice.id === choices?.current.id) return
  const change = () => connection.signedIn(() => set(connection, session, setting, choice.id, choices?.configId))
  yield* Effect.mapError(connection.call(`a change of ${setting}`, change), (error) =>
    error.reason === "failed" ? refuse(choices ? error.message : `It offers no choice of ${setting}.`) : error
  )
})
