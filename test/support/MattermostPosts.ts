/** What a Mattermost server makes of a post, and how it refuses one. */
import { randomBytes } from "node:crypto"
import type { Fault } from "./FakeServer.js"

export const newId = () => randomBytes(13).toString("hex")
export const refusal = (status: number, id: string) => ({
  status,
  json: { id, message: "Refused.", status_code: status }
})
export const mattermostError = (status: number, id: string): Fault => ({ kind: "answer", ...refusal(status, id) })
export const forbidden = refusal(403, "api.context.permissions.app_error")

export interface Draft {
  channel_id: string
  message: string
  root_id?: string
  file_ids?: Array<string>
  props?: Record<string, unknown>
  type?: string
  create_at?: number
  pending_post_id?: string
}
interface Action {
  name: string
  type?: string
  style?: string
  integration?: { url: string; context: Record<string, unknown> }
}

export const actionsOf = ({ props }: Pick<Draft, "props">) =>
  ((props?.attachments ?? []) as Array<{ actions?: Array<Action> }>).flatMap(({ actions = [] }) => actions)

/** No client is shown where a button leads, or what it carries. */
export const forClients = (value: unknown) =>
  JSON.stringify(value, (key, inner) => (key === "integration" ? undefined : inner))

export const tooLong = (message: string) =>
  Array.from(message).length > 16_383 ? refusal(400, "model.post.is_valid.message_length.app_error") : undefined

/** The names that the server would notify. It splits on all that cannot be part of one, and skips code. */
export const mentionsIn = (message: string) =>
  message
    .replace(/```.*?```|`.*?`/gs, " ")
    .replace(/\\(?=\p{P})/gu, "")
    .split(/[^\p{L}\p{N}@_-]+/u)
    .filter((word) => /^@./.test(word))
    .map((word) => word.toLowerCase())
