// The maths' polynomials. Written by tools/coefficients.py: edit and run that.

// exp(x) = 1 + x + x^2 P(x), to within 1.6e-08.
float _exp_polynomial(float x) {
    float p = 0x1.6d9c1ep-10f;
    p = fma(p, x, 0x1.122a3cp-7f);
    p = fma(p, x, 0x1.555484p-5f);
    p = fma(p, x, 0x1.5554acp-3f);
    return fma(p, x, 0x1p-1f);
}

// exp(x) = 1 + x + x^2 P(x), to within 5.7e-19.
double _exp_polynomial(double x) {
    double p = 0x1.1f967f31de83bp-29;
    p = fma(p, x, 0x1.af60c3698c3c8p-26);
    p = fma(p, x, 0x1.27e4c4eef3b17p-22);
    p = fma(p, x, 0x1.71ddf742609e7p-19);
    p = fma(p, x, 0x1.a01a01b106d7cp-16);
    p = fma(p, x, 0x1.a01a01b04797cp-13);
    p = fma(p, x, 0x1.6c16c16c1435cp-10);
    p = fma(p, x, 0x1.111111110f5d2p-7);
    p = fma(p, x, 0x1.555555555555ap-5);
    p = fma(p, x, 0x1.5555555555559p-3);
    return fma(p, x, 0x1p-1);
}

// 2 atanh(x) = 2x + x^3 P(x^2), to within 8.2e-10.
float _log_polynomial(float x) {
    float p = 0x1.31e0b6p-2f;
    p = fma(p, x, 0x1.995ed6p-2f);
    return fma(p, x, 0x1.55557ap-1f);
}

// 2 atanh(x) = 2x + x^3 P(x^2), to within 1.2e-18.
double _log_polynomial(double x) {
    double p = 0x1.2f04c7f849f6fp-3;
    p = fma(p, x, 0x1.39a1d18020d3bp-3);
    p = fma(p, x, 0x1.74663dae48554p-3);
    p = fma(p, x, 0x1.c71c5211748d9p-3);
    p = fma(p, x, 0x1.24924941e3bbdp-2);
    p = fma(p, x, 0x1.999999997ff04p-2);
    return fma(p, x, 0x1.5555555555592p-1);
}

// 2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2), to within 8.5e-12.
float _fine_log_polynomial(float x) {
    float p = 0x1.dfa204p-3f;
    p = fma(p, x, 0x1.24527cp-2f);
    return fma(p, x, 0x1.999ap-2f);
}

// 2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2), to within 1.1e-20.
double _fine_log_polynomial(double x) {
    double p = 0x1.0e42ac7ce6dcep-3;
    p = fma(p, x, 0x1.0f7fea4d6c2e2p-3);
    p = fma(p, x, 0x1.3b1eebfbaf5b5p-3);
    p = fma(p, x, 0x1.745ce9e3d692fp-3);
    p = fma(p, x, 0x1.c71c722d64aa8p-3);
    p = fma(p, x, 0x1.2492492457d7p-2);
    return fma(p, x, 0x1.9999999999b3p-2);
}

// cbrt(x) = P(x), to within 5.4e-03.
float _cbrt_polynomial(float x) {
    float p = 0x1.31b9c4p-5f;
    p = fma(p, x, -0x1.f8fb66p-3f);
    p = fma(p, x, 0x1.76743p-1f);
    return fma(p, x, 0x1.ecac6p-2f);
}

// cbrt(x) = P(x), to within 2.9e-04.
double _cbrt_polynomial(double x) {
    double p = -0x1.c933ecbd897fdp-8;
    p = fma(p, x, 0x1.32d57ef0dcf25p-4);
    p = fma(p, x, -0x1.51e6fe1efe1e1p-2);
    p = fma(p, x, 0x1.8ee77adb1351cp-1);
    p = fma(p, x, -0x1.1bcc1c0a1a3f4p0);
    p = fma(p, x, 0x1.32f7ffa428012p0);
    return fma(p, x, 0x1.91a0b8f927621p-2);
}

// sin(x) = x + x^3 P(x^2), to within 6.2e-09.
float _sin_polynomial(float x) {
    float p = -0x1.9862c2p-13f;
    p = fma(p, x, 0x1.110486p-7f);
    return fma(p, x, -0x1.55553ep-3f);
}

// sin(x) = x + x^3 P(x^2), to within 7.9e-18.
double _sin_polynomial(double x) {
    double p = 0x1.5d241579326b8p-33;
    p = fma(p, x, -0x1.ae5cdc63d4404p-26);
    p = fma(p, x, 0x1.71de3372a33c1p-19);
    p = fma(p, x, -0x1.a01a0199adcebp-13);
    p = fma(p, x, 0x1.111111110e4eap-7);
    return fma(p, x, -0x1.555555555553cp-3);
}

// cos(x) = 1 + x^2 P(x^2), to within 1.8e-10.
float _cos_polynomial(float x) {
    float p = 0x1.9938c8p-16f;
    p = fma(p, x, -0x1.6c09bap-10f);
    p = fma(p, x, 0x1.555546p-5f);
    return fma(p, x, -0x1p-1f);
}

// cos(x) = 1 + x^2 P(x^2), to within 1.2e-19.
double _cos_polynomial(double x) {
    double p = -0x1.8f3c459f24725p-37;
    p = fma(p, x, 0x1.1ee90b0bdce0fp-29);
    p = fma(p, x, -0x1.27e4f6ba31072p-22);
    p = fma(p, x, 0x1.a01a019adc322p-16);
    p = fma(p, x, -0x1.6c16c16c13ea2p-10);
    p = fma(p, x, 0x1.5555555555543p-5);
    return fma(p, x, -0x1p-1);
}

// asin(x) = x + x^3 P(x^2), to within 4.9e-09.
float _asin_polynomial(float x) {
    float p = 0x1.595c36p-5f;
    p = fma(p, x, 0x1.8c3e76p-6f);
    p = fma(p, x, 0x1.747bb6p-5f);
    p = fma(p, x, 0x1.330204p-4f);
    return fma(p, x, 0x1.5555c8p-3f);
}

// asin(x) = x + x^3 P(x^2), to within 1.5e-17.
double _asin_polynomial(double x) {
    double p = 0x1.05695a62b015cp-5;
    p = fma(p, x, -0x1.09c7caf0adec2p-6);
    p = fma(p, x, 0x1.3fedcac3325e1p-6);
    p = fma(p, x, 0x1.abd8c5fd72bp-8);
    p = fma(p, x, 0x1.8ec1fc730a1a3p-7);
    p = fma(p, x, 0x1.c6fde47c59309p-7);
    p = fma(p, x, 0x1.1c6be02923b5cp-6);
    p = fma(p, x, 0x1.6e89f4533b63ep-6);
    p = fma(p, x, 0x1.f1c72c3888aefp-6);
    p = fma(p, x, 0x1.6db6db427a3c4p-5);
    p = fma(p, x, 0x1.333333336e838p-4);
    return fma(p, x, 0x1.555555555539p-3);
}

// atan(x) = x + x^3 P(x^2), to within 1.7e-08.
float _atan_polynomial(float x) {
    float p = 0x1.7ebd94p-9f;
    p = fma(p, x, -0x1.0c217p-6f);
    p = fma(p, x, 0x1.61f4e2p-5f);
    p = fma(p, x, -0x1.3552c4p-4f);
    p = fma(p, x, 0x1.b4df4p-4f);
    p = fma(p, x, -0x1.230a9cp-3f);
    p = fma(p, x, 0x1.9978ecp-3f);
    return fma(p, x, -0x1.5554dcp-2f);
}

// atan(x) = x + x^3 P(x^2), to within 4.7e-18.
double _atan_polynomial(double x) {
    double p = 0x1.bbed258460eafp-17;
    p = fma(p, x, -0x1.3f3610bb24fa6p-13);
    p = fma(p, x, 0x1.b3fa99baef01ap-11);
    p = fma(p, x, -0x1.7a3986d0d04a8p-9);
    p = fma(p, x, 0x1.d7b924ad15f16p-8);
    p = fma(p, x, -0x1.c78fd7b76038p-7);
    p = fma(p, x, 0x1.683cd62fd23fdp-6);
    p = fma(p, x, -0x1.e9fa1e240fab3p-6);
    p = fma(p, x, 0x1.2c2e640b937d4p-5);
    p = fma(p, x, -0x1.59a403bbd1226p-5);
    p = fma(p, x, 0x1.82dad9bc9e2d3p-5);
    p = fma(p, x, -0x1.ae5e737bb81eep-5);
    p = fma(p, x, 0x1.e1bba69b225e9p-5);
    p = fma(p, x, -0x1.110e512b3ae19p-4);
    p = fma(p, x, 0x1.3b13669ab10fdp-4);
    p = fma(p, x, -0x1.745d11ae7fa0cp-4);
    p = fma(p, x, 0x1.c71c717fcff67p-4);
    p = fma(p, x, -0x1.249249237f591p-3);
    p = fma(p, x, 0x1.99999999955b4p-3);
    return fma(p, x, -0x1.5555555555526p-2);
}

// sinh(x) = x + x^3 P(x^2), to within 2.4e-08.
float _sinh_polynomial(float x) {
    float p = 0x1.ab4196p-13f;
    p = fma(p, x, 0x1.10f76p-7f);
    return fma(p, x, 0x1.555598p-3f);
}

// sinh(x) = x + x^3 P(x^2), to within 2.5e-19.
double _sinh_polynomial(double x) {
    double p = 0x1.b5c895ce085d3p-41;
    p = fma(p, x, 0x1.6116f4a9a77fbp-33);
    p = fma(p, x, 0x1.ae646ff4f950ep-26);
    p = fma(p, x, 0x1.71de3a3b06c63p-19);
    p = fma(p, x, 0x1.a01a01a037269p-13);
    p = fma(p, x, 0x1.111111111101ep-7);
    return fma(p, x, 0x1.5555555555556p-3);
}

// erf(x) = x + x P(x^2), to within 1.3e-09.
float _erf_polynomial(float x) {
    float p = 0x1.4c345ep-14f;
    p = fma(p, x, -0x1.a50b1p-11f);
    p = fma(p, x, 0x1.542e1p-8f);
    p = fma(p, x, -0x1.b7fe9p-6f);
    p = fma(p, x, 0x1.ce2d5p-4f);
    p = fma(p, x, -0x1.81274p-2f);
    return fma(p, x, 0x1.06eba8p-3f);
}

// erf(x) = x + x P(x^2), to within 3.2e-17.
double _erf_polynomial(double x) {
    double p = -0x1.a03fcb84dbfd9p-31;
    p = fma(p, x, 0x1.d33aee4b3866fp-27);
    p = fma(p, x, -0x1.5b76240746966p-23);
    p = fma(p, x, 0x1.b967eb7b97421p-20);
    p = fma(p, x, -0x1.f4c7dc6badb82p-17);
    p = fma(p, x, 0x1.f9a291c894033p-14);
    p = fma(p, x, -0x1.c02dae87f3f58p-11);
    p = fma(p, x, 0x1.565bccedcbf0fp-8);
    p = fma(p, x, -0x1.b82ce311a2d6bp-6);
    p = fma(p, x, 0x1.ce2f21a03f787p-4);
    p = fma(p, x, -0x1.812746b03799cp-2);
    return fma(p, x, 0x1.06eba8214db68p-3);
}

// erfc(1 + x) = exp(P(x)), to within 8.1e-09.
float _erf_tail_polynomial(float x) {
    float p = 0x1.7a47a2p-14f;
    p = fma(p, x, -0x1.844edcp-10f);
    p = fma(p, x, 0x1.35c03p-7f);
    p = fma(p, x, -0x1.520532p-5f);
    p = fma(p, x, -0x1.afb44ap-1f);
    p = fma(p, x, -0x1.51c988p1f);
    return fma(p, x, -0x1.d97fcp0f);
}

// erfc(1 + x) = exp(P(x)), to within 7.2e-18.
double _erf_tail_polynomial(double x) {
    double p = -0x1.5836dae03577cp-38;
    p = fma(p, x, 0x1.07f4b3366a693p-33);
    p = fma(p, x, -0x1.6cd48770212bcp-30);
    p = fma(p, x, 0x1.269141160cc07p-27);
    p = fma(p, x, -0x1.20d9e251c0f9fp-25);
    p = fma(p, x, 0x1.f860dbb34a66dp-25);
    p = fma(p, x, 0x1.b495e7636f619p-23);
    p = fma(p, x, -0x1.1dd420178eb01p-19);
    p = fma(p, x, 0x1.446d82a80e547p-17);
    p = fma(p, x, -0x1.c84924d142849p-16);
    p = fma(p, x, 0x1.b9281ed6d514ap-16);
    p = fma(p, x, 0x1.f1b098d9b924p-13);
    p = fma(p, x, -0x1.033f5b836a643p-9);
    p = fma(p, x, 0x1.48c9d391948f4p-7);
    p = fma(p, x, -0x1.5477f09a3e05p-5);
    p = fma(p, x, -0x1.afabc11a2a71cp-1);
    p = fma(p, x, -0x1.51c9b0006c22ap1);
    return fma(p, x, -0x1.d97fbf27aa2a1p0);
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3), to within 2.3e-08.
float _erfc_polynomial(float x) {
    float p = -0x1.4e51ecp-12f;
    p = fma(p, x, -0x1.edcbe8p-12f);
    p = fma(p, x, 0x1.94018ap-9f);
    p = fma(p, x, -0x1.434fdap-10f);
    p = fma(p, x, -0x1.b7c83p-6f);
    p = fma(p, x, 0x1.e998a6p-4f);
    p = fma(p, x, -0x1.3deab2p-2f);
    p = fma(p, x, 0x1.2e3264p-1f);
    p = fma(p, x, -0x1.c44c48p-1f);
    return fma(p, x, 0x1.12f21ep0f);
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3), to within 1.1e-16.
double _erfc_polynomial(double x) {
    double p = -0x1.765708462e0f7p-30;
    p = fma(p, x, -0x1.95ca0bbe2bd0fp-28);
    p = fma(p, x, 0x1.ef78c749603cfp-30);
    p = fma(p, x, 0x1.94ef513611c33p-25);
    p = fma(p, x, 0x1.5e231dbd9b189p-25);
    p = fma(p, x, -0x1.ef5ca6099afdep-23);
    p = fma(p, x, -0x1.b0614f3e31325p-22);
    p = fma(p, x, 0x1.0bba8421ef7cbp-20);
    p = fma(p, x, 0x1.72bd058bc546fp-19);
    p = fma(p, x, -0x1.3ead6ba0332b4p-18);
    p = fma(p, x, -0x1.251656317fd61p-16);
    p = fma(p, x, 0x1.fdfe7cc3edcd5p-16);
    p = fma(p, x, 0x1.c324f4c221e95p-14);
    p = fma(p, x, -0x1.2238fae63cbe5p-12);
    p = fma(p, x, -0x1.1f78e0151bf39p-11);
    p = fma(p, x, 0x1.8dae3a1be63c8p-9);
    p = fma(p, x, -0x1.3dd3e71d5ca4fp-10);
    p = fma(p, x, -0x1.b78993d69a0d7p-6);
    p = fma(p, x, 0x1.e995f11b19561p-4);
    p = fma(p, x, -0x1.3deb21415dd7ep-2);
    p = fma(p, x, 0x1.2e326945de2a2p-1);
    p = fma(p, x, -0x1.c44c471baa375p-1);
    return fma(p, x, 0x1.12f21ddd9f5e2p0);
}

// 1 / gamma(1 + x) = 1 + x P(x), to within 4.5e-08.
float _gamma_polynomial(float x) {
    float p = -0x1.24fb9ep-10f;
    p = fma(p, x, 0x1.d1d336p-8f);
    p = fma(p, x, -0x1.3b624ep-7f);
    p = fma(p, x, -0x1.598a5ap-5f);
    p = fma(p, x, 0x1.5511fcp-3f);
    p = fma(p, x, -0x1.5817cp-5f);
    p = fma(p, x, -0x1.4fcf4p-1f);
    return fma(p, x, 0x1.2788dp-1f);
}

// 1 / gamma(1 + x) = 1 + x P(x), to within 4.2e-17.
double _gamma_polynomial(double x) {
    double p = 0x1.53abcd8fd788ap-28;
    p = fma(p, x, 0x1.53c8f7d3ae9c1p-28);
    p = fma(p, x, -0x1.b95bc9939d9f8p-23);
    p = fma(p, x, 0x1.30458a8ee60a2p-20);
    p = fma(p, x, -0x1.4fb09249315ap-20);
    p = fma(p, x, -0x1.51cef8410de34p-16);
    p = fma(p, x, 0x1.0c8a7a292007fp-13);
    p = fma(p, x, -0x1.c364fcd8377dbp-13);
    p = fma(p, x, -0x1.317112d2db32p-10);
    p = fma(p, x, 0x1.d919c52728b7ep-8);
    p = fma(p, x, -0x1.3b4af2847be29p-7);
    p = fma(p, x, -0x1.59af103c333e1p-5);
    p = fma(p, x, 0x1.5512320b43f8ep-3);
    p = fma(p, x, -0x1.5815e8fa2706ep-5);
    p = fma(p, x, -0x1.4fcf4026afa2ep-1);
    return fma(p, x, 0x1.2788cfc6fb619p-1);
}

// gamma(x) = (x / e)^(x - 1/2) P(1 / x), to within 1.4e-08.
float _stirling_polynomial(float x) {
    float p = -0x1.ed2b3ep-9f;
    p = fma(p, x, 0x1.55c5aep-8f);
    p = fma(p, x, 0x1.037a9p-3f);
    return fma(p, x, 0x1.853574p0f);
}

// gamma(x) = (x / e)^(x - 1/2) P(1 / x), to within 6.1e-17.
double _stirling_polynomial(double x) {
    double p = -0x1.b851bd5b4ba9dp-11;
    p = fma(p, x, 0x1.0849ea8e4c554p-10);
    p = fma(p, x, -0x1.2b7aed665916p-10);
    p = fma(p, x, 0x1.1c762ecb277cp-13);
    p = fma(p, x, 0x1.37eb5d92c966ep-10);
    p = fma(p, x, -0x1.6dbaa7534bf0bp-12);
    p = fma(p, x, -0x1.0b292744a0726p-8);
    p = fma(p, x, 0x1.59f6a06d51c5ap-8);
    p = fma(p, x, 0x1.0378f83c6ea84p-3);
    return fma(p, x, 0x1.8535745aa7957p0);
}

// x^0.8 = P(x), to within 5.4e-07.
float _from_srgb_polynomial(float x) {
    float p = 0x1.4180bep-3f;
    p = fma(p, x, -0x1.a45918p-1f);
    p = fma(p, x, 0x1.de249p0f);
    p = fma(p, x, -0x1.38bcp1f);
    p = fma(p, x, 0x1.094fcp1f);
    p = fma(p, x, -0x1.4bc5bp0f);
    p = fma(p, x, 0x1.6f62d8p0f);
    return fma(p, x, 0x1.c4d15p-6f);
}

// x^(5/3) = P(x), to within 4.8e-06.
float _to_srgb_polynomial(float x) {
    float p = 0x1.58853p-4f;
    p = fma(p, x, -0x1.7c7e6p-2f);
    p = fma(p, x, 0x1.721bb6p-1f);
    p = fma(p, x, -0x1.c347f4p-1f);
    p = fma(p, x, 0x1.52bbaap0f);
    p = fma(p, x, 0x1.037dfp-3f);
    return fma(p, x, -0x1.fb6702p-9f);
}
