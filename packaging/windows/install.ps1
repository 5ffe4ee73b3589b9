# Give this user a Start menu entry and the .nodeloom file type. The bundle stays where it is.
# `install.ps1 -Remove` takes them away again.
param([switch]$Remove)
$ErrorActionPreference = 'Stop'

$program = Join-Path $PSScriptRoot 'nodeloomw.exe'
$shortcut = Join-Path ([Environment]::GetFolderPath('Programs')) 'Nodeloom.lnk'
$suffix = 'HKCU:\Software\Classes\.nodeloom'
$type = 'HKCU:\Software\Classes\Nodeloom.Project'

if ($Remove) {
    Remove-Item -LiteralPath $shortcut, $suffix, $type -Recurse -ErrorAction SilentlyContinue
    "Nodeloom is out of the Start menu. You may now delete $PSScriptRoot."
    return
}
New-Item $suffix -Value 'Nodeloom.Project' -Force | Out-Null
New-Item $type -Value 'Nodeloom project' -Force | Out-Null
New-Item "$type\DefaultIcon" -Value "$program,0" -Force | Out-Null
New-Item "$type\shell\open\command" -Value "`"$program`" `"%1`"" -Force | Out-Null
$link = (New-Object -ComObject WScript.Shell).CreateShortcut($shortcut)
$link.TargetPath = $program
$link.WorkingDirectory = [Environment]::GetFolderPath('MyDocuments')
$link.Save()
'Nodeloom is in the Start menu, and opens .nodeloom files.'
