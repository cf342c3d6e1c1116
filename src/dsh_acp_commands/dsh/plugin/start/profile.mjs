// What we add to the user's rows, in memory. A patch would replace their whole config.
import { isDeepStrictEqual } from 'node:util'
import { atMost } from '../link/waiting.mjs'
import { reloadProviders, userPatches } from '../providers/patches.mjs'
import { rows } from '../services.mjs'
import { corrections } from '../tools/environment.mjs'
import { userServers } from '../work/mcp.mjs'

const ZED_RULES = '.rules'
const TITLES = 'session-title-llm'
const RESTART_MS = 10_000

/** Restarts the row's plugin if that changes anything. No file is written. */
async function extend(row, additions) {
  const fiber = row?.entry.fiber
  if (!fiber || Object.entries(additions).every(([key, value]) => isDeepStrictEqual(fiber.config?.[key], value))) return
  await fiber.update({ ...row.config(), ...additions }, true)
  await fiber.await()
}

/** The profile turns the model's titles off. They stay so if any patch of the user's names their row, as --private does. */
async function turnTitlesOn() {
  if (userPatches().some(({ id, disabled }) => id === TITLES && disabled !== undefined)) return
  await rows()
    .find(({ id }) => id === TITLES)
    ?.entry.update({ disabled: false })
}

export async function extendRows() {
  const instructions = rows().find(({ name }) => name === '@deepseek-ai/dsh-agent-instructions')
  const names = instructions?.entry.fiber?.config?.instructionFileCandidates ?? []
  const servers = userServers().filter((row) => row.config().transport === 'stdio')
  const changes = [
    reloadProviders(),
    turnTitlesOn(),
    extend(instructions, { instructionFileCandidates: [...new Set([...names, ZED_RULES])] }),
    ...servers.map((row) => extend(row, { env: { ...corrections(), ...row.config().env } })),
  ]
  await atMost(RESTART_MS, Promise.all(changes.map((change) => change.catch(console.error))))
}
