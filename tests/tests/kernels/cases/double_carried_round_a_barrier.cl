// A double that a loop with a barrier passes on unchanged is no counter.
// global: 9 1
// local: 9 1
// tolerates: reports
// buffer: 2048 bytes of int lent
// buffer starts as: mixed 2342178344
// buffer ends as: checksum 3819522206088991025
// buffer: 100 bytes of int lent
// buffer starts as: mixed 2295603795
// buffer ends as: 6 239 1974221080 1 16 128 85562257 -2147483648 8388607 16 249 4194304
// buffer ends as: 199 1579036080 -7 5 4 -7 -1341856979 128 6 -964655009 169 175
// buffer ends as: 6
// buffer: 4096 bytes of double lent
// buffer starts as: mixed 3683338779
// buffer ends as: checksum 541360886317646029
// buffer: 144 bytes of int lent
// buffer starts as: mixed 1102618241
// buffer ends as: 8 6 134217727 -292852761 -8 231 192 19002942 8 -1 8*2 24
// buffer ends as: -3 206 0 2 8 186 268 -24505375 -905744962 4 0 5
// buffer ends as: 4 15 5 -1 66 4 38 269 243 3 75
// buffer: 1152 bytes of double lent
// buffer starts as: mixed 2883216520
// buffer ends as: checksum 8832651421849378387
// buffer: 144 bytes of char lent
// buffer starts as: mixed 2043926495
// buffer ends as: -83491637 1891974975 -1492771142 969540799 1436352512 23537666 279860247 -1710226247 14419962 124922966 -792457279 117607782
// buffer ends as: 65013430 -2032790265 -1234829049 537000017 1005345855 1342636552 -1670117631 117749521 17337081 -720448481 -16663815 -168885832
// buffer ends as: -1853752393 676968747 1543442662 2067269383 54518031 136257273 -150794162 29230123 -201143288 -1362951934 65012737 1746505992
// buffer: 72 bytes of char lent
// buffer starts as: mixed 3159157308
// buffer ends as: 1174303666 168232864 -1964177658 50699015 1895825506 139856376 117375495 1074009920 -633732100 70723529 28235532 125832517
// buffer ends as: 403220496 -1526634844 2131231112 -2114309989 146997466 17128198
// argument: buffer 0
// argument: buffer 1
// argument: buffer 2
// argument: buffer 3
// argument: buffer 4
// argument: buffer 4
// argument: buffer 5
// argument: buffer 5
// argument: buffer 6
// argument: int 4
// argument: int 0
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global uint *m0, global uint *m1, global double *m2, global uint *m4, global double3 *m5, global double3 *m6, global char4 *m7, global char4 *m8, global char4 *m11, int v0, uint v1) {
  double3 m9[33] = {0};
  ulong v2 = 0;
  double3 v8 = 0;
  double3 v10 = 0;
  int v13 = 0;
  int v17 = 0;
  ulong v19 = 0;
  v2 = get_local_id(0);
  v8 = (double3)((double)v2);
  v10 = v8;
  for (v13 = 5; (v13 <= 6); v13 = (v13 + 1)) {
    for (v17 = (int)m1[0u]; v17; v17 = (v17 - 1)) {
      m9[(uint)convert_int_sat((m5[0UL]).s1)] = (double3)(0.0);
      m9[9] = v10;
      for (v19 = get_local_id(0); (v19 < 20UL); v19 = (v19 + 1UL)) {
        v10.s1 = 0.0;
      }
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
  }
}
