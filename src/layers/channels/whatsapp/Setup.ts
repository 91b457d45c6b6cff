/** What `doctor` checks: that Meta will send us this number's messages, and lets it send. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { apiPath, type ChannelError, type JsonApi, Optional, type SetupFinding } from "../../../channel-message.js"

const Entity = Schema.Struct({
  entity_type: Schema.String,
  id: Schema.String,
  can_send_message: Optional.text,
  errors: Optional.list(Schema.Struct({ error_description: Optional.text, possible_solution: Optional.text }))
})
const Health = Schema.Struct({ health_status: Schema.Struct({ entities: Schema.Array(Entity) }) })
const Subscribers = Schema.Struct({
  data: Schema.Array(Schema.Struct({ whatsapp_business_api_data: Schema.Struct({ id: Optional.text }) }))
})

const blocked = ({ entity_type, errors: [error] = [] }: typeof Entity.Type): SetupFinding => ({
  result: "warning",
  detail: `Meta blocks messages from its ${entity_type}. ${error?.error_description ?? ""}`.trim(),
  mend: error?.possible_solution ?? "See the account's status in WhatsApp Manager."
})

export const checkSetup: (api: JsonApi, phoneNumberId: string) => Effect.Effect<Array<SetupFinding>, ChannelError> =
  Effect.fnUntraced(function* (api, phoneNumberId) {
    // The number's health also names its business account, and the app that the token is for.
    const query = { fields: "health_status" }
    const { entities } = (yield* api(Health, { method: "GET", path: apiPath`/${phoneNumberId}`, query })).health_status
    const findings = entities.filter(({ can_send_message }) => can_send_message === "BLOCKED").map(blocked)
    const [account, app] = ["WABA", "APP"].map((type) => entities.find(({ entity_type }) => entity_type === type)?.id)
    if (account === undefined || app === undefined) return findings
    const path = apiPath`/${account}/subscribed_apps`
    const { data } = yield* api(Subscribers, { method: "GET", path })
    if (data.some(({ whatsapp_business_api_data: { id } }) => id === app)) return findings
    const detail = "The app is not subscribed to the business account, so no message will come"
    return [
      ...findings,
      { result: "failed", detail, mend: `With the channel's token, POST to the Graph API's ${path}.` }
    ]
  })
