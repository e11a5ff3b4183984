# shellcheck shell=bash
# Gives the examples two logical devices on every driver, and the scripts a check that they share.

case ${SVMX_TEST_DRIVER-} in
pocl | strict-*) export SVMX_DEVICES=0.0,0.1 ;;
*)
    SVMX_DEVICES=${SVMX_TEST_DEVICES:-0.0}
    [[ $SVMX_DEVICES == *,* ]] || SVMX_DEVICES+=,$SVMX_DEVICES
    export SVMX_DEVICES
    ;;
esac

# refused STATUS MESSAGE COMMAND...
refused() {
    local status=0
    "${@:3}" 2>message || status=$?
    cat message
    ((status == $1))
    grep -qF -- "$2" message
}
