// Hands dsh's services to the Python side. Requests come in; results and one ordered feed go out.
import { flushCompileCache } from 'node:module'
import { homedir } from 'node:os'
import * as requests from './faults/requests.mjs'
import { listen, takeStdout } from './link/link.mjs'
import { holds } from './link/paths.mjs'
import * as history from './log/history.mjs'
import * as listing from './log/listing.mjs'
import * as account from './providers/account.mjs'
import * as catalogue from './providers/catalogue.mjs'
import * as connections from './providers/connections.mjs'
import * as facts from './providers/facts.mjs'
import * as patches from './providers/patches.mjs'
import { loadPrices } from './providers/prices.mjs'
import { attach, load, mount, rows, service } from './services.mjs'
import * as doctor from './start/doctor.mjs'
import { audit, lookForServices } from './start/handshake.mjs'
import { extendRows } from './start/profile.mjs'
import { fitCompaction, usualHeadroom } from './taps/compaction.mjs'
import { liftHttpDeadlines } from './taps/http.mjs'
import { installTaps, lateTaps } from './taps/index.mjs'
import * as goal from './thread/goal.mjs'
import * as notices from './thread/notices.mjs'
import * as planning from './thread/planning.mjs'
import * as project from './thread/project.mjs'
import * as reporting from './thread/reporting.mjs'
import * as secrets from './thread/secrets.mjs'
import * as skills from './thread/skills.mjs'
import * as spending from './thread/spending.mjs'
import * as state from './thread/state.mjs'
import * as summarised from './thread/summarised.mjs'
import * as surroundings from './thread/surroundings.mjs'
import * as turn from './thread/turn.mjs'
import * as asking from './tools/asking.mjs'
import * as calls from './tools/calls.mjs'
import { distrust, usersOwn } from './tools/environment.mjs'
import * as jobs from './tools/jobs.mjs'
import * as reading from './tools/reading.mjs'
import * as results from './tools/results.mjs'
import * as ruling from './tools/ruling.mjs'
import * as shell from './tools/shell.mjs'
import * as checks from './work/checks.mjs'
import * as feed from './work/feed.mjs'
import * as mcp from './work/mcp.mjs'
import * as opening from './work/opening.mjs'
import * as prompts from './work/prompts.mjs'
import { watchReplies } from './work/replies.mjs'
import * as rewind from './work/rewind.mjs'
import * as steps from './work/steps.mjs'
import * as stopping from './work/stopping.mjs'

/** @import { AsyncMethod, Methods } from './link/types.js' */

export const name = 'dsh-acp-commands'
export const inject = ['loader']

// Listeners run in this order. `turn` comes before those that ask about the turn that has just started.
const WATCHERS = [
  ...[catalogue, connections, turn, goal, stopping, feed, calls, reading, ruling, results],
  ...[steps, shell, skills, project, asking, listing, state, prompts, planning, spending, summarised, requests],
]
// By then the first reply is under way, and what it needed has been compiled.
const SAVE_COMPILED_CODE_MS = 5000

// The variables that launch.py set have done their work by now, and must not reach the agent's shell.
for (const [variable, original] of Object.entries(usersOwn)) {
  if (original === null) delete process.env[variable]
  else process.env[variable] = original
}
distrust(holds(process.cwd(), homedir()) ? [] : [process.cwd()])

/** @type {AsyncMethod<'hello'>} */
async function hello({ tested, cache, modelSilence, landlock, detours }) {
  const found = await lookForServices()
  if (found.version !== tested && found.lacking.length === 0) found.lacking = await audit()
  if (found.lacking.length > 0) return found
  const taps = await installTaps({ cache, landlock, detours, closeAll: opening.closeAll })
  await Promise.all([extendRows(), loadPrices()])
  const asks = rows().some((row) => row.name === '@deepseek-ai/dsh-tool-ask-user')
  if (!asks && service('userQuestions')) await mount(await load('dsh-tool-ask-user'))
  for (const part of WATCHERS) part.watch()
  watchReplies(modelSilence)
  // Editors kill us, so a clean exit cannot be relied on to do it.
  setTimeout(flushCompileCache, SAVE_COMPILED_CODE_MS).unref()
  const packages = rows().flatMap(({ name, entry }) => (entry.fiber ? name : []))
  return { ...found, taps, packages, compactionHeadroom: usualHeadroom() }
}

/** @type {Methods} */
const methods = {
  hello,
  audit,
  lateTaps,
  fitCompaction,
  liftHttpDeadlines,
  ping() {},
  ...account.methods,
  ...catalogue.methods,
  ...checks.methods,
  ...connections.methods,
  ...facts.methods,
  ...doctor.methods,
  ...goal.methods,
  ...notices.methods,
  ...reporting.methods,
  ...secrets.methods,
  ...history.methods,
  ...jobs.methods,
  ...listing.methods,
  ...mcp.methods,
  ...opening.methods,
  ...patches.methods,
  ...reading.methods,
  ...rewind.methods,
  ...spending.methods,
  ...surroundings.methods,
  ...state.methods,
  ...stopping.methods,
  ...prompts.methods,
}

export function apply(ctx) {
  attach(ctx)
  takeStdout()
  // The other rows are not all active yet.
  service('appReady').onReady(() => listen(methods))
}
