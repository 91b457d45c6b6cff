import { pages } from "../docs/Pages.js"
import { runsEveryProgram } from "../docs/Programs.js"

await runsEveryProgram(pages)
