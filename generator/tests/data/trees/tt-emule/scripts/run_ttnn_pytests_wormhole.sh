#!/bin/bash
ELT_TEST_DIR=eltwise
REDUCE_TEST_DIR=reduce
run_pytest() { echo "$@"; }

run_pytest "elt_test_sample" "$ELT_TEST_DIR/test_sample.py" \
    -k 'not sharded'

echo ""
echo " Results"
