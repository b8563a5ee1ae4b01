# Installs a released denywins binary on Windows, after checking it against the release's checksums.
#
#   DENYWINS_RELEASE      the release's address, or a folder that holds its files
#   DENYWINS_INSTALL_DIR  where the binary goes (default: ~\.local\bin)

# One block, so that a download that is cut short runs nothing, and no setting outlives it.
& {
  $ErrorActionPreference = 'Stop'
  $ProgressPreference = 'SilentlyContinue'

  # Publishing a release fills this in.
  $published = ''
  $release = if ($env:DENYWINS_RELEASE) { $env:DENYWINS_RELEASE } else { $published }
  $folder = if ($env:DENYWINS_INSTALL_DIR) { $env:DENYWINS_INSTALL_DIR } else { Join-Path $HOME '.local/bin' }
  $archive = 'denywins-x86_64-pc-windows-msvc.tar.gz'

  # `exit` would close the window of someone who pipes this into Invoke-Expression.
  function Stop-Install([string] $problem, [string] $help) {
    throw "error: $problem`nhelp: $help"
  }

  function Get-ReleaseFile([string] $name, [string] $scratch) {
    $file = Join-Path $scratch $name
    try {
      if ($release.StartsWith('https://')) {
        [IO.File]::WriteAllBytes($file, (Invoke-WebRequest -UseBasicParsing -Uri "$release/$name").RawContentStream.ToArray())
      } else {
        Copy-Item -LiteralPath (Join-Path $release $name) -Destination $file
      }
    } catch {
      Stop-Install "cannot fetch $name from $release" 'check DENYWINS_RELEASE: it is an https address or a folder'
    }
    $file
  }

  if (-not $release) {
    Stop-Install 'this copy of the script names no release' 'use the one attached to a release, or set DENYWINS_RELEASE'
  }
  $folder = [IO.Directory]::CreateDirectory($ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)).FullName
  # Unpacked beside its final place, so that a hook that is running never sees half a binary.
  $scratch = [IO.Directory]::CreateDirectory((Join-Path $folder ".denywins-$([Guid]::NewGuid())")).FullName
  try {
    $sums = Get-Content -LiteralPath (Get-ReleaseFile 'SHA256SUMS' $scratch)
    $hash = (Get-FileHash -Algorithm SHA256 -LiteralPath (Get-ReleaseFile $archive $scratch)).Hash
    if (-not ($sums | Where-Object { $_ -match "^$hash [ *]$([regex]::Escape($archive))\s*$" })) {
      Stop-Install "$archive does not match its checksum, so nothing was installed" 'try again, and report it if it still differs'
    }
    # Git's tar would take a drive letter for a host, so it gets no path.
    Push-Location -LiteralPath $scratch
    try { tar -xzf $archive denywins.exe } finally { Pop-Location }
    $new, $old = (Join-Path $scratch 'denywins.exe'), (Join-Path $folder 'denywins.exe')
    $version = try { & $new --version } catch { $null }
    if (-not $version -or $LASTEXITCODE -ne 0) {
      Stop-Install 'the binary does not run on this machine, so nothing was installed' 'build one in a clone of the source: cargo install --locked --path .'
    }
    # Windows cannot replace a program that is running, but can move it aside.
    if (Test-Path -LiteralPath $old) { [IO.File]::Move($old, (Join-Path $scratch 'replaced.exe')) }
    [IO.File]::Move($new, $old)
  } finally {
    Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
  }

  "Installed $version in $folder."
  if ($env:PATH.Split([IO.Path]::PathSeparator) -notcontains $folder) { 'Add that folder to your PATH.' }
  'Next, in a project: denywins init'
}
