import type { AgentError } from "../../../schema/Failure.js"

const expired =
  /\b(token|login|credentials?|oauth|authentication)\b[^.\n]{0,40}\b(expired|revoked)\b|\bexpired\b[^.\n]{0,20}\b(token|login|credentials?)\b|invalid_grant|token refresh failed|re-?authenticate|(log|sign) ?in again/i

const missing =
  /api[ _-]?key\b[^.\n]{0,40}\b(missing|not (set|found|valid|provided|configured)|invalid|required)|\b(missing|no|invalid|incorrect|set)\b[^.\n]{0,30}api[ _-]?key|authentication required|not (logged|signed) in/i

/** The protocol's "authentication required". */
const authRequired = -32000

/** Whether a failure is about the model's credentials. The protocol has one code for all, so the words decide. */
export const credentialFault = (text: string, code?: number): AgentError["reason"] | undefined => {
  if (expired.test(text)) return "model_login_expired"
  return missing.test(text) || (code === authRequired && /auth/i.test(text)) ? "missing_api_key" : undefined
}
