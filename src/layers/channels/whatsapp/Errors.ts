/** The Cloud API's error codes, which mean the same in a response and in a `failed` status. */
import * as Schema from "effect/Schema"
import { type ApiRefusal, type JsonApiOptions, Optional, readAs } from "../../../channel-message.js"

export const GraphError = Schema.Struct({
  code: Schema.Number,
  message: Optional.text,
  title: Optional.text,
  error_subcode: Optional.number,
  error_data: Optional.struct({ details: Optional.text })
})
export type GraphError = typeof GraphError.Type

const meanings: ReadonlyArray<readonly [codes: ReadonlyArray<number>, meaning: ApiRefusal]> = [
  [[0, 190], { kind: "auth", message: "Set `token` to a system user's token that does not expire." }],
  [[130429], { kind: "rate_limit", scope: "account", retryAfterMs: 1000 }],
  [[4, 80007], { kind: "rate_limit", scope: "account", retryAfterMs: 60_000 }],
  [[131056], { kind: "rate_limit", retryAfterMs: 6000 }],
  [
    [131047],
    {
      kind: "permission",
      message: "This person last wrote more than 24 hours ago. Retry once they have written again."
    }
  ],
  [[131030], { kind: "permission", message: "Add the number to the test number's recipients in the App Dashboard." }],
  [[3, 10, 200, 368, 130497, 131005, 131031, 131042, 131048, 131049, 131050, 133010], { kind: "permission" }],
  [[131026], { kind: "not_found" }],
  // Meta's own faults come with a 400 too, and do not say whether the message went.
  [[1, 2, 131000, 131016], { kind: "unknown" }]
]

const noSuchObject: ApiRefusal = {
  kind: "permission",
  message: "Check `phoneNumberId`, and that the token may use it."
}

/** What an error means, in Meta's words and then ours. */
export const explain = (error: GraphError): ApiRefusal & { readonly message: string } => {
  const { code, message = error.title, error_data } = error
  const meaning =
    code === 100 && error.error_subcode === 33 ? noSuchObject : meanings.find(([codes]) => codes.includes(code))?.[1]
  const said = [message, error_data?.details].filter(Boolean).join(": ").slice(0, 250)
  return { ...meaning, message: [said, `(code ${code}).`, meaning?.message].filter(Boolean).join(" ") }
}

const readFailure = readAs(Schema.Struct({ error: GraphError }))

export const refusal: JsonApiOptions["refusal"] = (body, { status }) => {
  const failure = status < 400 ? undefined : readFailure(body)
  return failure && explain(failure.error)
}
