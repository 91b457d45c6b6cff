import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { PostgresState } from "postrider/postgres"
import { simulate } from "postrider/testing"
import { usePostgres } from "../../support/Postgres.js"

const server = usePostgres()

it.live("the guarantees hold on Postgres under generated traffic, faults and crashes", () =>
  Effect.gen(function* () {
    const url = yield* Effect.promise(() => server().fresh())
    expect(yield* simulate({ seeds: 40, state: PostgresState.layer({ url }) })).toBe(40)
  })
)
