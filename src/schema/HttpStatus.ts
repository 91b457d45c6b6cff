/** The status for each way in which a request is refused. A send's failure keeps its kind. */
export const statusOf = {
  invalid_payload: 400,
  unauthorized: 401,
  cross_site: 403,
  not_found: 404,
  timeout: 408,
  conflict: 409,
  cancelled: 409,
  too_large: 413,
  refused: 422,
  misconfigured: 500,
  auth: 502,
  permission: 502,
  rate_limit: 502,
  transient: 502,
  unknown: 502,
  unknown_after_send: 502,
  unavailable: 503
} as const

export type ProblemKind = keyof typeof statusOf
