/** Fields that a platform may leave out of a payload. Many send `null` instead, which is decoded as absent too. */
import * as Schema from "effect/Schema"

type Field<S extends Schema.Schema.All> = Schema.optionalWith<S, { nullable: true }>

export const of = <S extends Schema.Schema.All>(schema: S): Field<S> => Schema.optionalWith(schema, { nullable: true })

export const text = of(Schema.String)
export const number = of(Schema.Number)
export const flag = of(Schema.Boolean)

/** A value that is read later and on its own, so that an odd one cannot spoil the rest. */
export const anything = Schema.optional(Schema.Unknown)

export const struct = <Fields extends Schema.Struct.Fields>(fields: Fields): Field<Schema.Struct<Fields>> =>
  of(Schema.Struct(fields))

export const list = <S extends Schema.Schema.Any>(item: S): Field<Schema.Array$<S>> => of(Schema.Array(item))
