// What `doctor` asks without a thread.
import { service } from '../services.mjs'
import { describe } from './errors.mjs'

/** Why shell commands cannot be confined here, or nothing. */
async function sandboxFault() {
  try {
    await service('sandbox').confine([process.execPath], { mode: 'read-only', workspaceRoot: process.cwd() })
  } catch (error) {
    return describe(error)
  }
}

const commandNames = () =>
  service('commands')
    .list()
    .map(({ name }) => name)

export const methods = { sandboxFault, commandNames }
