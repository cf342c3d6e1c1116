// Each place where we wrap one of dsh's internals. A tap that cannot find what it wraps throws before it changes
// anything: its feature goes, `doctor` names it, and the rest works.
import { describe } from '../link/errors.mjs'
import { tapCertificates } from './certificates.mjs'
import { tapCharacters } from './characters.mjs'
import { tapChildren } from './children.mjs'
import { tapCompaction } from './compaction.mjs'
import { tapDotenv } from './dotenv.mjs'
import { tapExit } from './exit.mjs'
import { tapFiles } from './files.mjs'
import { tapFolders } from './folders.mjs'
import { tapHttpDeadlines } from './http.mjs'
import { tapLandlock } from './landlock.mjs'
import { tapMcpClients } from './mcp.mjs'
import { tapNativeCode } from './native.mjs'
import { tapProxies } from './proxies.mjs'
import { tapSubagentAccess } from './subagents.mjs'

const AT_START = {
  proxies: tapProxies,
  certificates: tapCertificates,
  characters: tapCharacters,
  children: tapChildren,
  compaction: tapCompaction,
  dotenv: tapDotenv,
  exit: tapExit,
  files: tapFiles,
  landlock: tapLandlock,
  folders: tapFolders,
  'native-code': tapNativeCode,
  'subagent-access': tapSubagentAccess,
}

/** Returns the name of each tap, with null or the reason that it is off. */
async function install(taps, settings) {
  /** @type {Record<string, string | null>} */
  const faults = {}
  for (const [name, tap] of Object.entries(taps)) {
    try {
      await tap(settings)
      faults[name] = null
    } catch (error) {
      faults[name] = error.name === 'Lacking' ? `dsh lacks ${error.message}` : describe(error)
    }
  }
  return faults
}

export const installTaps = (settings) => install(AT_START, settings)
export const lateTaps = () => install({ 'http-deadlines': tapHttpDeadlines, 'mcp-clients': tapMcpClients })
