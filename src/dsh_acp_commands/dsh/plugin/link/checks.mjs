// What `doctor` asks without a thread.
import { describe } from './link.mjs'
import { service } from '../services.mjs'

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
