// Hands dsh's services to the Python side. Requests come in; results and one ordered feed go out.
import { flushCompileCache } from 'node:module'
import * as account from './providers/account.mjs'
import * as asking from './tools/asking.mjs'
import { watchCalls } from './tools/calls.mjs'
import { watchCatalogue } from './providers/catalogue.mjs'
import * as checks from './link/checks.mjs'
import { watchAgents } from './thread/feed.mjs'
import { audit, survey } from './link/handshake.mjs'
import * as history from './log/history.mjs'
import * as jobs from './tools/jobs.mjs'
import { answer, FEED, listen, takeStdout } from './link/link.mjs'
import * as listing from './log/listing.mjs'
import * as mcp from './tools/mcp.mjs'
import * as opening from './thread/opening.mjs'
import * as patches from './providers/patches.mjs'
import { extendRows } from './link/profile.mjs'
import { briefModels } from './thread/project.mjs'
import * as providers from './providers/facts.mjs'
import * as rewind from './log/rewind.mjs'
import { attach, load, mount, rows, service } from './services.mjs'
import { watchShellOutput } from './tools/shell.mjs'
import { watchSkippedSkills } from './tools/skills.mjs'
import * as state from './thread/state.mjs'
import { watchSteps } from './thread/steps.mjs'
import * as stopping from './thread/stopping.mjs'
import { installTaps, lateTaps } from './taps/index.mjs'
import * as work from './thread/work.mjs'

export const name = 'dsh-acp-commands'
export const inject = ['loader']

const PARTS = [account, checks, history, jobs, listing, mcp, opening, patches, providers, rewind, state, stopping, work]
const WATCHERS = [
  ...[watchCatalogue, watchAgents, watchCalls, watchSteps, watchShellOutput, watchSkippedSkills, briefModels],
  ...[asking, listing, state, work].map((part) => part.watch),
]
// By then the first reply is under way, and what it needed has been compiled.
const SAVE_COMPILED_CODE_MS = 5000

// The variables that launch.py set have done their work by now, and must not reach the agent's shell.
for (const [variable, original] of Object.entries(JSON.parse(process.env.DSH_ACP_RESTORE ?? '{}'))) {
  if (original === null) delete process.env[variable]
  else process.env[variable] = original
}

const methods = { hello, answer, audit, contract, lateTaps, ping() {} }

export function apply(ctx) {
  attach(ctx)
  takeStdout()
  // The other rows are not all active yet.
  service('appReady').onReady(() => listen(methods))
}

async function hello({ tested, cache }) {
  const found = await survey()
  if (found.version !== tested && found.lacking.length === 0) found.lacking = await audit()
  if (found.lacking.length > 0) return found
  const taps = await installTaps({ cache })
  await extendRows()
  const asks = rows().some((row) => row.name === '@deepseek-ai/dsh-tool-ask-user')
  if (!asks && service('userQuestions')) await mount(await load('dsh-tool-ask-user'))
  for (const watch of WATCHERS) watch()
  for (const part of PARTS) Object.assign(methods, part.methods)
  // Editors kill us, so a clean exit cannot be relied on to do it.
  setTimeout(flushCompileCache, SAVE_COMPILED_CODE_MS).unref()
  return { ...found, taps }
}

/** For the test that holds the two sides of the link equal. */
function contract() {
  return { methods: Object.keys(methods), feed: FEED }
}
