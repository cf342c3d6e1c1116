// Each place where we wrap one of dsh's internals. A tap that cannot find what it wraps throws before it changes
// anything: its feature goes, `doctor` names it, and the rest works.
import { describe } from '../link.mjs'
import { tapExit } from './exit.mjs'
import { tapFiles } from './files.mjs'
import { tapFolders } from './folders.mjs'
import { tapNativeCode } from './native.mjs'

const TAPS = { exit: tapExit, files: tapFiles, folders: tapFolders, 'native-code': tapNativeCode }

/** Returns the name of each tap, with null or the reason that it is off. */
export async function installTaps(settings) {
  const faults = {}
  for (const [name, install] of Object.entries(TAPS)) {
    try {
      await install(settings)
      faults[name] = null
    } catch (error) {
      faults[name] = error.name === 'Lacking' ? `dsh lacks ${error.message}` : describe(error)
    }
  }
  return faults
}
