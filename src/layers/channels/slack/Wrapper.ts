/** What Slack wraps around an event, a press or a slash command, which says whose it is. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { readAs } from "../../../channel-message.js"
import type { Addressee, Heard } from "./Payloads.js"

const id = Schema.optionalWith(Schema.String, { nullable: true })
const named = Schema.optionalWith(Schema.Struct({ id }), { nullable: true })

const readWrapper = readAs(
  Schema.Struct({
    authorizations: Schema.optional(Schema.Array(Schema.Struct({ team_id: id, enterprise_id: id }))),
    team_id: id,
    enterprise_id: id,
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
