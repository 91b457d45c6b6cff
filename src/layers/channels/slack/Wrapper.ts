/** What Slack wraps around an event, a press or a slash command, which says whose it is. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Optional, readAs } from "../../../channel-message.js"
import type { Addressee, Heard } from "./Payloads.js"

const named = Optional.struct({ id: Optional.text })

const readWrapper = readAs(
  Schema.Struct({
    authorizations: Optional.list(Schema.Struct({ team_id: Optional.text, enterprise_id: Optional.text })),
    team_id: Optional.text,
    enterprise_id: Optional.text,
    team: named,
    enterprise: named
  })
)

/** In a channel that two workspaces share, `team_id` may be the sender's. `authorizations` names the installation. */
export const addresseeOf = (payload: unknown): Addressee => {
  const wrapper = readWrapper(payload) ?? {}
  const { team_id = wrapper.team?.id, enterprise_id = wrapper.enterprise?.id } = wrapper.authorizations?.[0] ?? wrapper
  return { teamId: team_id, enterpriseId: enterprise_id }
}

/** What a payload holds, with the workspace that it is for. */
export const heardIn = (payload: unknown): ReadonlyArray<Heard> => {
  if (!Predicate.isRecord(payload)) return []
  const content = Predicate.isRecord(payload.event) ? payload.event : payload
  const type = content.type ?? ("command" in content ? "slash_command" : undefined)
  return [{ ...content, type, addressee: addresseeOf(payload) }]
}
