<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-nodeloom">
    <comment>Nodeloom project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="nodeloom"/>
    <glob pattern="*.nodeloom"/>
  </mime-type>
</mime-info>
