# Installs or upgrades dsh-acp-commands and adds it to Zed. -Revert undoes both.
# Any other flag, such as --private, goes into the editor's entry. Written for Windows PowerShell 5.1 and newer.
param([switch]$Revert, [string]$Editor, [string]$Settings, [Parameter(ValueFromRemainingArguments = $true, Position = 0)][string[]]$Flags)

$arguments = @('-B', (Join-Path (Join-Path $PSScriptRoot 'scripts') 'bootstrap.py'))
if ($Revert) { $arguments += '--revert' }
if ($Editor) { $arguments += '--editor', $Editor }
if ($Settings) { $arguments += '--settings', $Settings }
if ($Flags) { $arguments += $Flags }

# 5.1 turns a program's stderr into errors, which must not end the script.
$ErrorActionPreference = 'Continue'
$fromStore = $null
foreach ($name in 'py', 'python', 'python3') {
    # Each is run to be sure: Windows ships a python.exe that only points to the Store.
    foreach ($python in @(Get-Command $name -CommandType Application -ErrorAction SilentlyContinue)) {
        & $python.Path -c "import sys; sys.exit(1 if sys.version_info < (3, 11) else 3 * ('WindowsApps' in sys.base_prefix))" 2>$null | Out-Null
        if ($LASTEXITCODE -eq 3) { $fromStore = $python }
        if ($LASTEXITCODE -eq 0) {
            & $python.Path @arguments
            exit $LASTEXITCODE
        }
    }
}
# It is the only one, and the script says why it will not do.
if ($fromStore) {
    & $fromStore.Path @arguments
    exit $LASTEXITCODE
}
[Console]::Error.WriteLine('dsh-acp-commands needs Python 3.11 or newer, and found none on your PATH.')
[Console]::Error.WriteLine('Install it from python.org or with "winget install Python.Python.3.12", then run this again.')
exit 1
