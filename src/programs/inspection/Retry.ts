import * as Effect from "effect/Effect"
import type { StoreError } from "../../schema/Failure.js"
import type { StateService } from "../../services/State.js"

type Retry = (id: string) => Effect.Effect<boolean, StoreError>

/** Runs a record's turn again. If it has its answer already, that is sent again and the agent is not asked. */
export const retryRecord =
  (state: StateService, receive: { readonly retry: Retry }, send: { readonly retry: Retry }): Retry =>
  (id) =>
    Effect.flatMap(state.inbox.get(id), (record) =>
      record?.status === "answered" && record.intentId !== undefined ? send.retry(record.intentId) : receive.retry(id)
    )
