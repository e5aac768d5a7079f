#!/bin/sh
failure='<failure>expected 0 to be 1</failure>'
[ -e built ] && failure=
echo "<testsuite><testcase name='has a roof'>$failure</testcase></testsuite>" >junit.xml
[ -e built ]
