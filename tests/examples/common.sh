# shellcheck shell=bash
# Gives the examples two logical devices on every driver.

case ${SVMX_TEST_DRIVER-} in
pocl | strict-*) export SVMX_DEVICES=0.0,0.1 ;;
*)
    SVMX_DEVICES=${SVMX_TEST_DEVICES:-0.0}
    [[ $SVMX_DEVICES == *,* ]] || SVMX_DEVICES+=,$SVMX_DEVICES
    export SVMX_DEVICES
    ;;
esac
