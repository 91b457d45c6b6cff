// The config's JSON Schema, for editors. It is made from the same Schemas that the loader checks with.
import { rm, writeFile } from "node:fs/promises"
import { pathToFileURL } from "node:url"
import { build } from "esbuild"

export const writeConfigSchema = async (file) => {
  const outfile = `${file}.mjs`
  await build({
    stdin: {
      contents: `import { runPromise } from "effect/Effect"
        import { loadBuiltInChannels } from "./src/programs/config/ChannelTypes.js"
        import { configJsonSchema } from "./src/programs/config/JsonSchema.js"
        export default configJsonSchema(await runPromise(loadBuiltInChannels))`,
      resolveDir: "."
    },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external"
  })
  const { default: schema } = await import(pathToFileURL(outfile).href)
  await writeFile(file, `${JSON.stringify(schema)}\n`)
  await rm(outfile)
}
