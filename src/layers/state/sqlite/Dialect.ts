import { codeOf, type Dialect } from "../sql/Driver.js"
import { recordColumns } from "../sql/Tables.js"

export const sqlite: Dialect = {
  // A plain BEGIN fails at its first write if another connection has written since its first read.
  begin: "BEGIN IMMEDIATE",
  types: { sequence: "INTEGER PRIMARY KEY", key: "TEXT", integer: "INTEGER", bytes: "BLOB" },
  lastPlace: (table) => `(SELECT max(seq) + 1 FROM ${table})`,
  recordRows: (_, values) => `(${recordColumns}) VALUES ${values}`,
  beginMigration: "BEGIN IMMEDIATE",
  shareLock: "",
  like: "LIKE",
  anyOf: (places) => {
    const inGlob = (forms: ReadonlyArray<string>) =>
      forms.length > 1 ? `[${forms.join("")}]` : forms.join("").replace(/[*?[]/, "[$&]")
    return { operator: "GLOB", pattern: `*${places.map(inGlob).join("")}*` }
  },
  placeholders: (text) => text,
  isRefusal: (error) => /^SQLITE_(ERROR|CONSTRAINT|MISMATCH|RANGE|TOOBIG|AUTH)/.test(codeOf(error))
}
