// Builds the console as one page, with its style and script inside it.
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { build } from "esbuild"

const bundled = async (entry) => {
  const options = { entryPoints: [entry], bundle: true, minify: true, format: "esm", write: false }
  return (await build(options)).outputFiles[0].text
}

const [style, script] = await Promise.all(["web/Layout.css", "web/Main.tsx"].map(bundled))
const page = (await readFile("web/index.html", "utf8"))
  .replace("</style>", (end) => style + end)
  .replace("</script>", (end) => script + end)

await mkdir("dist", { recursive: true })
await writeFile("dist/console.html", page)
